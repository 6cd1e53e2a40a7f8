package redisstore_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
)

func applyOne(t *testing.T, s *redisstore.Store, op store.Op, ch store.Charge) store.Charge {
	t.Helper()
	charges := []store.Charge{ch}
	must(t, s.ApplyWithin(t.Context(), patience, op, charges))
	return charges[0]
}

func TestHold(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	const hold = 100 * time.Millisecond
	var s *redisstore.Store
	var advance func(time.Duration)
	var ch store.Charge
	start := func(l store.Limit) {
		must(t, client.FlushAll(t.Context()).Err())
		s, advance = onFakeClock(client)
		ch = store.Charge{Rule: "api", Key: "ann", Limit: l, Hold: hold}
	}
	take := func(cost int, provisional bool) store.Charge {
		block := ch
		block.Cost, block.Provisional = cost, provisional
		return applyOne(t, s, store.Take, block)
	}
	want := func(when string, left int) {
		t.Helper()
		if got := applyOne(t, s, store.Peek, ch).Remaining; got != left {
			t.Errorf("%v, %s: %d are left, want %d", ch.Limit, when, got, left)
		}
	}

	for l, leaves := range map[store.Limit]time.Duration{
		store.SlidingWindow(100, time.Second): time.Second + hold,
		store.SlidingLog(100, time.Second):    time.Second + hold,
		store.FixedWindow(100, time.Second):   time.Second,
	} {
		start(l)
		block := take(40, true)
		block.Final = 30
		applyOne(t, s, store.Settle, block)
		ch.Hold = 0
		want("without a Hold", 70)
		ch.Hold = hold
		advance(leaves - time.Microsecond)
		want("just before the cost leaves", 70)
		advance(time.Microsecond)
		want("when it has left", 100)
	}

	bucket := store.TokenBucket(1000, time.Second, 100)
	start(bucket)
	take(50, false)
	block := take(40, true)
	advance(30 * time.Millisecond)
	want("while spent tokens refill", 40)
	advance(2*hold - 30*time.Millisecond)
	want("behind held tokens", 60)
	if refused := take(61, false); refused.Verdict != store.Unsettled {
		t.Errorf("a cost that needs the held tokens: %+v", refused.Result)
	}
	block.Final = 10
	applyOne(t, s, store.Settle, block)
	want("after the refund", 90)
	advance(10 * time.Millisecond)
	want("when the used tokens have refilled", 100)

	start(bucket)
	block = take(40, true)
	for range 2 * store.UnsettledFor / (2 * hold) {
		advance(2 * hold)
		take(0, false)
	}
	take(50, false)
	want("when the holder is taken for dead", 50)
	applyOne(t, s, store.Settle, block)
	want("after its refund, which is too late", 50)
}

// recallsOf joins a store, and returns the rules that its member is asked for.
func recallsOf(t *testing.T, s *redisstore.Store, key store.Digest) <-chan string {
	rules := make(chan string, 16)
	ctx, leave := context.WithCancel(t.Context())
	var joined sync.WaitGroup
	joined.Go(func() {
		s.Join(ctx, store.Member{Synced: func(int, error) {}, Recalled: func(rule string, its store.Digest) {
			if its != key {
				t.Errorf("recalled %x, want %x", its, key)
			}
			rules <- rule
		}})
	})
	t.Cleanup(func() { leave(); joined.Wait() })
	return rules
}

func TestRecall(t *testing.T) {
	t.Parallel()
	client, key := redistest.Start(t).Client(), store.Digest{' ', 1, 2}
	listeners := func(n int64) {
		within(t, patience, "subscribed", func() bool {
			return client.PubSubNumSub(t.Context(), "shop:weir1:recalls").Val()["shop:weir1:recalls"] == n
		})
	}
	hears := func(who string, rules <-chan string, want string) {
		t.Helper()
		select {
		case got := <-rules:
			if got != want {
				t.Errorf("%s heard %q, want %q", who, got, want)
			}
		case <-time.After(patience):
			t.Fatalf("%s did not hear %q", who, want)
		}
	}
	a, b := redisstore.New(client, "shop"), redisstore.New(client, "shop")
	atA, atB := recallsOf(t, a, key), recallsOf(t, b, key)
	listeners(2)
	must(t, a.Recall(t.Context(), "from a", key))
	hears("b", atB, "from a")
	late := recallsOf(t, redisstore.New(client, "shop"), key)
	listeners(3)
	must(t, b.Recall(t.Context(), "from b", key))
	hears("a", atA, "from b")
	hears("a later instance", late, "from b")

	beside := recallsOf(t, b, key)
	listeners(4)
	must(t, b.Recall(t.Context(), "again", key))
	hears("another member of the same store", beside, "again")
	if events, err := client.XLen(t.Context(), "shop:weir1:{04s}:events").Result(); events != 0 || err != nil {
		t.Errorf("the stream has %d events: %v", events, err)
	}
}
