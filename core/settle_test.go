package core_test

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store"
)

func TestATicketSettlesOnce(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(keyed("tokens", core.PerHour(100), core.TokenBucket(1, time.Hour, 100)), keyed("slots", core.Concurrent(1)))
		for _, final := range []int{0, 4, 10, 60} {
			key := strconv.Itoa(final)
			ticket := acquire(t, p, core.Call{Key: key, Cost: 10})
			wantIs(t, ticket.Settle(-1), core.ErrNegativeCost)
			must(t, ticket.Settle(final))
			must(t, ticket.Settle(99))
			equal(t, "slots left after Settle", left(t, lim, "slots", key), 0)
			ticket.Done()
			usage, err := p.Usage(t.Context(), core.Call{Key: key})
			must(t, err)
			equal(t, "left", [...]int{usage[0].Remaining, usage[1].Remaining, usage[2].Remaining}, [...]int{100 - final, 100 - final, 1})
		}
		ticket := acquire(t, p, core.Call{Key: "late", Cost: 10})
		ticket.Done()
		must(t, ticket.Settle(3))
		equal(t, "left when Settle follows Done", left(t, lim, "tokens", "late"), 97)
	})
}

func TestAFinishedTicketLeavesLaterOnesAlone(t *testing.T) {
	lim := core.New()
	p := lim.Policy(settling(keyed("tokens", core.PerHour(100)), core.Reported), keyed("slots", core.Concurrent(1)))
	for i := range 20 { // under the race detector, a pool drops some of what it is given
		key := strconv.Itoa(i)
		first := acquire(t, p, core.Call{Key: key, Cost: 10})
		release := first.KeepSlots()
		first.Finish(http.StatusOK)
		other := acquire(t, p, core.Call{Key: "other " + key, Cost: 10})
		release()
		second := acquire(t, p, core.Call{Key: key, Cost: 10})
		must(t, first.Settle(0))
		first.Done()
		first.Finish(http.StatusOK)
		release()
		equal(t, "left", [...]int{left(t, lim, "tokens", key), left(t, lim, "slots", key), left(t, lim, "slots", "other "+key)}, [...]int{80, 0, 0})
		second.Done()
		other.Done()
	}
}

func TestARefusedOrNilTicketDoesNothing(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(settling(keyed("r", core.PerHour(1), core.Concurrent(1)), core.Reported))
		acquire(t, p, core.Call{Key: "k"})
		for _, ticket := range []*core.Ticket{acquire(t, p, core.Call{Key: "k"}), nil} {
			must(t, ticket.Settle(0))
			ticket.Done()
			ticket.Finish(http.StatusOK)
			equal(t, "timed out", ticket.TimedOut(), false)
		}
		equal(t, "left", left(t, lim, "r", "k"), 0)
	})
}

func TestDebtIsPaidOffAtTheLimitsPace(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(keyed("r", core.PerMinute(10)))
		for final, wait := range map[int]time.Duration{35: 3 * time.Minute, math.MaxInt: (store.MaxDebtWindows + 1) * time.Minute} {
			key := strconv.Itoa(final)
			must(t, acquire(t, p, core.Call{Key: key}).Settle(final))
			equal(t, "RetryAfter", allow(t, p, key).RetryAfter, wait)
			time.Sleep(wait - time.Microsecond)
			equal(t, "allowed early", allow(t, p, key).Allowed, false)
			time.Sleep(time.Microsecond)
			equal(t, "allowed on time", allow(t, p, key).Allowed, true)
		}
	})
}

func TestSettlingLate(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(keyed("r", core.FixedWindow(10, time.Minute)))
		cheaper, dearer := acquire(t, p, core.Call{Key: "k", Cost: 5}), acquire(t, p, core.Call{Key: "k", Cost: 5})
		time.Sleep(time.Minute)
		allowN(t, p, "k", 6)
		must(t, cheaper.Settle(0))
		equal(t, "left after a refund from the window before", left(t, lim, "r", "k"), 4)
		must(t, dearer.Settle(8))
		equal(t, "left after extra cost", left(t, lim, "r", "k"), 1)
	})
}

func TestSettleFunctions(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		for name, c := range map[string]struct {
			settle          func(core.Outcome) int
			status, charged int
			reports         []int
			clientLeaves    bool
		}{
			"a listed status":       {core.OnlyStatuses(401, 403), 403, 5, nil, false},
			"another status":        {core.OnlyStatuses(401), 200, 0, nil, false},
			"nothing written":       {core.OnlyStatuses(200), 0, 5, nil, false},
			"a 5xx":                 {core.RefundServerErrors, 502, 0, nil, false},
			"a 4xx":                 {core.RefundServerErrors, 404, 5, nil, false},
			"reports add up":        {core.Reported, 200, 30, []int{10, -7, 20}, false},
			"a report of 0":         {core.Reported, 200, 0, []int{0}, false},
			"reports that overflow": {core.Reported, 200, 100, []int{math.MaxInt, math.MaxInt, 2}, false},
			"no report":             {core.Reported, 200, 5, nil, false},
			"a negative result":     {func(core.Outcome) int { return -1 }, 200, 5, nil, false},
			"left, nothing written": {core.OnlyStatuses(401), 0, 5, nil, true},
			"left, causing a 5xx":   {core.RefundServerErrors, 500, 5, nil, true},
			"left after the answer": {core.OnlyStatuses(401), 200, 0, nil, true},
			"left, with extra cost": {core.Reported, 0, 30, []int{30}, true},
		} {
			p := lim.Policy(core.Rule{Name: name, Limits: limits(core.PerHour(100)), Settle: c.settle, Cost: func(keyfunc.Request) int { return 5 }})
			ctx, leave := context.WithCancel(t.Context())
			ticket := admit(t, p, get("/").WithContext(ctx)).Ticket
			for _, n := range c.reports {
				core.Report(ticket.Context(), n)
			}
			if c.clientLeaves {
				leave()
			}
			ticket.Finish(c.status)
			ticket.Finish(c.status)
			leave()
			equal(t, name, 100-left(t, lim, name, ""), c.charged)
		}
	})
}

func TestStackedPoliciesHearOneReport(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		outer := admit(t, lim.Policy(settling(core.Global("outer", core.PerHour(100)), core.Reported), core.Global("plain", core.PerHour(100))), get("/")).Ticket
		inner := admit(t, lim.Policy(settling(core.Global("inner", core.PerHour(100)), core.Reported)), get("/").WithContext(outer.Context())).Ticket
		core.Report(inner.Context(), 30)
		core.Report(t.Context(), 9)
		inner.Finish(http.StatusOK)
		outer.Finish(http.StatusOK)
		equal(t, "left", [...]int{left(t, lim, "outer", ""), left(t, lim, "inner", ""), left(t, lim, "plain", "")}, [...]int{70, 70, 99})
	})
}

func TestDoSettlesAndReleasesHoweverItEnds(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		var statuses []int
		p := lim.Policy(settling(keyed("r", core.PerHour(3), core.Concurrent(1)), func(o core.Outcome) int {
			statuses = append(statuses, o.Status)
			return o.Cost
		}))
		do := func(f func() error) error {
			return p.Do(t.Context(), core.Call{Key: "k"}, func(context.Context) error { return f() })
		}
		must(t, do(func() error { return nil }))
		wantIs(t, do(func() error { return errDown }), errDown)
		wantError(t, panicOf(func() { _ = do(func() error { panic("boom") }) }), "boom")
		equal(t, "the fourth call", reasonIn(do(func() error { return errDown })), core.Exceeded)
		equal(t, "statuses", fmt.Sprint(statuses), "[200 500 500]")
	})
}

func TestASettleFunctionThatPanicsLeaksNoSlot(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(settling(core.Global("r", core.PerHour(9), core.Concurrent(1)), func(core.Outcome) int { panic("boom") }))
		wantError(t, panicOf(func() { admit(t, p, get("/")).Ticket.Finish(http.StatusOK) }), "boom")
		d := peek(t, p, "")
		equal(t, "allowed, with the charge standing", d.Allowed && d.Remaining == 8, true)
	})
}
