package migrate

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/ratelimit"

	"github.com/weir/weir/core"
)

// pace returns when each of n calls in a row returned, in milliseconds.
func pace(n int, take func()) (times []int64) {
	start := time.Now()
	for range n {
		take()
		times = append(times, time.Since(start).Milliseconds())
	}
	return times
}

func waitOn(t *testing.T, policy *core.Policy) func() {
	ctx := t.Context()
	return func() {
		d, err := policy.Wait(ctx, "")
		want(t, "Wait passes", err == nil && d.Allowed, true)
	}
}

func TestUberWithSlack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rl := ratelimit.New(100)
		theirs := func() { rl.Take() }
		lim := core.New()
		policy := lim.Policy(core.Global("calls", core.TokenBucket(100, time.Second, 11)))
		ours := waitOn(t, policy)

		burst := []int64{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 10, 20}
		want(t, "theirs at the start", pace(3, theirs), []int64{0, 10, 20})
		want(t, "weir at the start", pace(13, ours), burst)
		time.Sleep(time.Minute)
		want(t, "theirs after a rest", pace(13, theirs), burst)
		want(t, "weir after a rest", pace(13, ours), burst)
	})
}

func TestUberWithoutSlack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rl := ratelimit.New(100, ratelimit.WithoutSlack)
		policy := core.New().Policy(core.Global("calls", core.LeakyBucket(100, time.Second, 50)))
		for range 2 {
			want(t, "theirs", pace(3, func() { rl.Take() }), []int64{0, 10, 20})
			want(t, "weir", pace(3, waitOn(t, policy)), []int64{0, 10, 20})
			time.Sleep(time.Minute)
		}

		var callers sync.WaitGroup
		var theirs, ours, full atomic.Int64
		for range 200 {
			callers.Go(func() { rl.Take(); theirs.Add(1) })
			callers.Go(func() {
				if _, err := policy.Wait(t.Context(), ""); err == nil {
					ours.Add(1)
				} else if refused, ok := errors.AsType[*core.RefusedError](err); ok && refused.Decision.Reason == core.QueueFull {
					full.Add(1)
				}
			})
		}
		callers.Wait()
		want(t, "of 200 callers at once: theirs, weir, queue full", []int64{theirs.Load(), ours.Load(), full.Load()}, []int64{200, 51, 149})
	})
}

func TestWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		policy := core.New().Policy(core.Global("calls", core.TokenBucket(1, time.Minute, 1)))
		waitOn(t, policy)()
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		want(t, "the wait", pace(1, func() {
			d, err := policy.Wait(ctx, "")
			want(t, "cancelled", !d.Allowed && errors.Is(err, context.Canceled), true)
		}), []int64{1000})
	})
}
