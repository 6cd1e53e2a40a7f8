package core_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/match"
)

// arrive runs n calls, each starting once the one before is waiting or over. It
// returns a function that waits for them, and lists each result with its time.
func arrive(n int, call func() string) (results func() string) {
	start, list := time.Now(), make([]string, n)
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() { list[i] = call() + " " + time.Since(start).String() })
		synctest.Wait()
	}
	return func() string {
		calls.Wait()
		return strings.Join(list, ", ")
	}
}

func resultOf(d core.Decision, err error) string {
	if reason := reasonIn(err); reason != 0 {
		return reason.String()
	} else if err != nil {
		return err.Error()
	}
	return d.Reason.String()
}

func TestAQueueGivesEvenTurnsInOrder(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		for name, call := range map[string]func(*core.Policy) string{
			"Wait":    func(p *core.Policy) string { return resultOf(p.Wait(t.Context(), "")) },
			"Admit":   func(p *core.Policy) string { return admit(t, p, get("/")).Decision.Reason.String() },
			"Acquire": func(p *core.Policy) string { return acquire(t, p, core.Call{}).Reason.String() },
		} {
			p := lim.Policy(core.Global(name, core.LeakyBucket(2, time.Second, 2), core.PerHour(9)))
			results := arrive(4, func() string { return call(p) })
			usage, err := p.Usage(t.Context(), core.Call{})
			must(t, err)
			equal(t, "left of the limit that counts on arrival", usage[1].Remaining, 6)
			equal(t, name, results(), "allowed 0s, allowed 500ms, allowed 1s, queue full 0s")
		}
	})
}

func TestATurnThatCannotBeAwaitedIsRefusedAtOnce(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p, start := lim.Policy(core.Global("r", core.LeakyBucket(1, time.Second, 5))), time.Now()
		allow(t, p, "")
		equal(t, "Allow's RetryAfter", allow(t, p, "").RetryAfter, time.Second)
		for _, deadline := range []time.Duration{time.Millisecond, 900 * time.Millisecond, time.Second} {
			equal(t, "Admit", admit(t, p, get("/").WithContext(within(t, deadline))).Decision.Reason, core.Exceeded)
			_, err := p.Wait(within(t, deadline), "")
			wantIs(t, err, context.DeadlineExceeded)
		}
		equal(t, "time spent", time.Since(start), 0)
		equal(t, "with time enough", resultOf(p.Wait(within(t, 1001*time.Millisecond), "")), "allowed")
		equal(t, "its turn", time.Since(start), time.Second)
	})
}

func TestAWaiterThatLeavesGivesEverythingBack(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.Global("queue", core.LeakyBucket(1, time.Second, 5)), keyed("quota", core.PerHour(9)), keyed("slots", core.Concurrent(1)))
		start := time.Now()
		acquire(t, p, core.Call{Key: "first"})
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(100*time.Millisecond, cancel)
		_, err := p.Acquire(ctx, core.Call{Key: "k"})
		wantIs(t, err, context.Canceled)
		equal(t, "left", [...]int{left(t, lim, "quota", "k"), left(t, lim, "slots", "k")}, [...]int{9, 1})
		acquire(t, p, core.Call{Key: "k"})
		equal(t, "the next turn", time.Since(start), time.Second)
	})
}

func TestARequestWaitsInOneQueueOnly(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		queue := core.LeakyBucket(1, time.Second, 5)
		p := lim.Policy(core.Global("reads", queue).When(match.Method("GET")), core.Global("search", queue).When(match.Path("/search")))
		admit(t, p, get("/search"))
		equal(t, "refused by", admit(t, p, get("/search")).Decision.Rule, "search")
		wantLogged(t, lim, "meets two leaky buckets", 1)
	})
}

func TestConcurrentSlots(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p, call := lim.Policy(keyed("r", core.Concurrent(2))), core.Call{Key: "k", Cost: 50}
		_, err := p.Allow(t.Context(), "k")
		wantError(t, err, `rule "r"`, "Acquire")
		_, err = p.Wait(t.Context(), "k")
		wantError(t, err, "Acquire")

		first, second, third := acquire(t, p, call), acquire(t, p, call), acquire(t, p, call)
		equal(t, "two allowed", first.Allowed && second.Allowed, true)
		equal(t, "the third", third.Decision, core.Decision{Reason: core.Busy, Rule: "r", Limit: 2, RetryAfter: time.Second, ResetAfter: time.Second})
		first.Done()
		first.Done()
		first.Finish(http.StatusOK)
		equal(t, "left after one ticket has ended thrice", left(t, lim, "r", "k"), 1)
		equal(t, "allowed at once", acquire(t, p, call).Allowed, true)
	})
}

func TestWaitOnAFullQueueIsAnError(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.Global("r", core.LeakyBucket(1, time.Hour, 0)))
		allow(t, p, "")
		_, err := p.Wait(t.Context(), "")
		equal(t, "Wait", reasonIn(err), core.QueueFull)
		_, err = p.Acquire(t.Context(), core.Call{Wait: true})
		equal(t, "Acquire", reasonIn(err), core.QueueFull)
	})
}

func TestThoseBehindACancelledTurnMoveUp(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.Global("r", core.LeakyBucket(1, time.Second, 50)))
		ctx, cancel := context.WithCancel(t.Context())
		wait := func(ctx context.Context) func() string {
			return func() string { return resultOf(p.Wait(ctx, "")) }
		}
		allow(t, p, "")
		leavers, stayers := arrive(19, wait(ctx)), arrive(2, wait(t.Context()))
		cancel()
		equal(t, "cancelled", strings.Count(leavers(), "context canceled 0s"), 19)
		newcomer := arrive(1, wait(t.Context()))
		equal(t, "those behind", stayers(), "allowed 1s, allowed 2s")
		equal(t, "a newcomer", newcomer(), "allowed 3s")
	})
}

func TestCancelledTurnsGoBackToRedis(t *testing.T) {
	lim := onRedis(t, redistest.Start(t).Client(), "test")
	p := lim.Policy(core.Global("r", core.LeakyBucket(1, time.Hour, 50)))
	allow(t, p, "")
	ctx, cancel := context.WithCancel(t.Context())
	var calls sync.WaitGroup
	for i := range 19 {
		calls.Go(func() { _, _ = p.WaitN(ctx, "", 1+i%2) })
	}
	nextTurn := func() time.Duration { return peek(t, p, "").RetryAfter.Round(time.Hour) }
	eventually(t, "all are queued", 30*time.Second, func() bool { return nextTurn() == 29*time.Hour })
	time.Sleep(100 * time.Millisecond) // for the last answers to arrive
	cancel()
	calls.Wait()
	eventually(t, "the next turn is the second", 30*time.Second, func() bool { return nextTurn() == time.Hour })
}

func TestDoKeepsItsSlotUntilTheWorkReturns(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.Global("r", core.Concurrent(1)))
		must(t, p.Do(within(t, time.Second), core.Call{}, func(context.Context) error {
			time.Sleep(time.Minute)
			equal(t, "left past the deadline", left(t, lim, "r", ""), 0)
			return nil
		}))
		equal(t, "left", left(t, lim, "r", ""), 1)
	})
}
