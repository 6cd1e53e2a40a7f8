package breaker_test

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/breaker"
	"github.com/weir/weir/internal/guard"
)

func TestABreakerOpensTriesAndCloses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var events string
		set := breaker.NewSet(breaker.Settings{
			ErrorPercent: 50, MinRequests: 2, Cooldown: time.Minute,
			Opened: func(key string) { events += "+" + key }, Closed: func(key string) { events += "-" + key },
		})
		enter := func(key string, wantWait time.Duration) func(guard.Outcome) {
			t.Helper()
			answer, _ := set.Enter(t.Context(), guard.Entry{Key: key})
			if wait := answer.RetryAfter; wait != wantWait || (answer.Pass == nil) != (wait > 0) {
				t.Fatalf("%s must wait %v, want %v", key, wait, wantWait)
			}
			return func(o guard.Outcome) { answer.Pass.Leave(o) }
		}
		for _, o := range []guard.Outcome{guard.Succeeded, guard.Excluded, guard.Excluded, guard.Failed} {
			enter("a", 0)(o)
		}
		enter("a", time.Minute)
		for i := range 5000 { // more than the set holds
			enter(strconv.Itoa(i), 0)(guard.Succeeded)
		}
		enter("a", time.Minute)

		time.Sleep(time.Minute)
		hung := enter("a", 0)
		enter("a", time.Second)
		time.Sleep(time.Minute)
		enter("a", 0)(guard.Succeeded)
		hung(guard.Failed)
		enter("a", 0)
		if events != "+a-a" {
			t.Errorf("got events %q, want one opening and one closing", events)
		}
	})
}
