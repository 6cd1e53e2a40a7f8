package core_test

import (
	"context"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

func TestAllowCountsDownAndSaysWhenToRetry(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(keyed("r", core.PerMinute(3)))
		for _, remaining := range []int{2, 1, 0} {
			equal(t, "allowed", allow(t, p, "k"), core.Decision{Allowed: true, Rule: "r", Limit: 3, Remaining: remaining, ResetAfter: time.Minute})
		}
		for _, wait := range []time.Duration{40 * time.Second, 20 * time.Second} {
			time.Sleep(20 * time.Second)
			equal(t, "refused", allow(t, p, "k"), core.Decision{Reason: core.Exceeded, Rule: "r", Limit: 3, RetryAfter: wait, ResetAfter: wait})
		}
		equal(t, "another key", passes(t, p, "other", 5), 3)
		time.Sleep(20 * time.Second)
		equal(t, "after the wait", passes(t, p, "k", 5), 3)
	})
}

func TestCosts(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		for _, limit := range limits(core.PerHour(10), core.SlidingLog(10, time.Hour), core.FixedWindow(10, time.Hour), core.TokenBucket(1, time.Hour, 10)) {
			p := lim.Policy(keyed(limit.String(), limit))
			for _, step := range []struct {
				cost, remaining int
				reason          core.Reason
			}{
				{20, 10, core.NeverFits}, {math.MaxInt, 10, core.NeverFits}, {0, 10, 0}, {7, 3, 0}, {4, 3, core.Exceeded},
				{3, 0, 0}, {0, 0, core.Exceeded}, {11, 0, core.NeverFits},
			} {
				d := allowN(t, p, "k", step.cost)
				if d.Reason != step.reason || d.Allowed != (d.Reason == 0) || d.Remaining != step.remaining || (d.RetryAfter > 0) != (d.Reason == core.Exceeded) {
					t.Errorf("%v: got %+v, want %+v", limit, d, step)
				}
			}
			d, err := p.AllowN(t.Context(), "k", -1)
			wantIs(t, err, core.ErrNegativeCost)
			equal(t, "allowed with or after a negative cost", d.Allowed || allow(t, p, "k").Allowed, false)
		}
	})
}

func TestALimitOfZeroRefusesForEver(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		for i, limit := range limits(core.PerSecond(0), core.SlidingLog(0, time.Hour), core.FixedWindow(0, time.Hour),
			core.TokenBucket(0, time.Hour, 5), core.LeakyBucket(0, time.Hour, 5), core.Concurrent(0)) {
			name := strconv.Itoa(i)
			equal(t, limit.String(), acquire(t, lim.Policy(keyed(name, limit)), core.Call{Key: "k"}).Decision, core.Decision{Reason: core.NeverFits, Rule: name})
		}
	})
}

func TestPeekChargesNothing(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(keyed("r", core.PerHour(1)))
		for range 3 {
			equal(t, "before", peek(t, p, "k"), core.Decision{Allowed: true, Rule: "r", Limit: 1, Remaining: 1})
		}
		equal(t, "passes", passes(t, p, "k", 1), 1)
		equal(t, "after", peek(t, p, "k").Reason, core.Exceeded)
		stats := lim.Stats().Rules[0]
		equal(t, "decisions counted", stats.Allowed+stats.Refused, 1)
	})
}

func TestAnEndedContextChargesNothing(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(keyed("r", core.PerHour(1)))
		d, err := p.Allow(within(t, 0), "k")
		wantIs(t, err, context.DeadlineExceeded)
		equal(t, "decision", d, core.Decision{})
		equal(t, "left", left(t, lim, "r", "k"), 1)
	})
}

func TestDirectCallsKeyEveryRuleAndSkipMatches(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(
			core.By("ip", keyfunc.IP(), core.PerHour(5)), keyed("account", core.PerHour(5)), core.Global("all", core.PerHour(5)),
			core.Global("posts", core.PerHour(0)).When(match.Method("POST")),
		)
		equal(t, "passes", passes(t, p, "a", 1), 1)
		acquire(t, p, core.Call{Key: "a", Keys: map[string]string{"account": "b"}, Cost: 2})
		equal(t, "left", [...]int{left(t, lim, "ip", "a"), left(t, lim, "account", "a"), left(t, lim, "account", "b"), left(t, lim, "all", "")}, [...]int{2, 4, 3, 2})

		acquire(t, p, core.Call{Key: "c", Request: from("203.0.113.7:1")})
		equal(t, "left with a request", [...]int{left(t, lim, "ip", "203.0.113.7"), left(t, lim, "ip", "c"), left(t, lim, "account", "c")}, [...]int{4, 5, 4})

		_, err := p.Acquire(t.Context(), core.Call{Keys: map[string]string{"acount": "b"}})
		wantIs(t, err, core.ErrUnknownRule)
	})
}

func TestWait(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p, start := lim.Policy(keyed("r", core.PerMinute(2))), time.Now()
		for i := range 5 {
			d, err := p.Wait(t.Context(), "k")
			must(t, err)
			equal(t, "allowed", d.Allowed, true)
			equal(t, "passed after", time.Since(start), time.Duration(i/2)*time.Minute)
		}

		start = time.Now()
		_, err := p.WaitN(t.Context(), "k", 3)
		equal(t, "too large a cost", reasonIn(err), core.NeverFits)
		_, err = p.WaitN(within(t, 59*time.Second), "k", 2)
		wantIs(t, err, context.DeadlineExceeded)
		wantError(t, err, `rule "r" refused the call: exceeded; retry after 1m0s`)
		equal(t, "time spent on hopeless waits", time.Since(start), 0)

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		_, err = p.WaitN(ctx, "k", 2)
		wantIs(t, err, context.Canceled)
		equal(t, "time until cancelled", time.Since(start), time.Second)
		equal(t, "left", left(t, lim, "r", "k"), 1)
	})
}

func TestUsageAndLookup(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		api := keyed("api", core.PerMinute(1))
		api.Plans = map[string][]core.Limit{"pro": {core.PerMinute(10), core.Concurrent(2)}}
		p := lim.Policy(api, hidden(keyed("secret", core.PerHour(9))), dry(keyed("trial", core.PerHour(9))))
		call := core.Call{Key: "k", Plan: "pro"}
		acquire(t, p, call)
		now := time.Now().Unix()
		want := []core.Standing{
			{Rule: "api", Limit: core.PerMinute(10), Remaining: 9, ResetAfter: time.Minute, ResetUnix: now + 60},
			{Rule: "api", Limit: core.Concurrent(2), Index: 1, Remaining: 1, ResetAfter: time.Second, ResetUnix: now + 1},
		}
		usage, err := p.Usage(t.Context(), call)
		must(t, err)
		lookup, err := lim.Lookup(t.Context(), "api", "k", "pro")
		must(t, err)
		if !slices.Equal(usage, want) || !slices.Equal(lookup, want) {
			t.Errorf("got usage %+v and lookup %+v, want %+v", usage, lookup, want)
		}
		equal(t, "hidden and dry rules", [...]int{left(t, lim, "secret", "k"), left(t, lim, "trial", "k")}, [...]int{8, 8})
		_, err = lim.Lookup(t.Context(), "nope", "k", "")
		wantError(t, err, "the rules are api, secret, trial")
	})
}
