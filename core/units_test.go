package core_test

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/keyfunc"
)

// tokens returns a rule of 1,000 that charges 100 until it hears a report.
func tokens(name string) core.Rule {
	r := settling(keyed(name, core.PerHour(1000), core.Monthly(1000)), core.Reported)
	r.Cost = func(keyfunc.Request) int { return 100 }
	return r
}

// usedOf lists what a key has used of each rule's first limit.
func usedOf(t *testing.T, p *core.Policy, key string) string {
	t.Helper()
	usage, err := p.Usage(t.Context(), core.Call{Key: key})
	must(t, err)
	var used []int
	for _, s := range usage {
		if n := s.Limit.Capacity() - s.Remaining; s.Index == 0 {
			used = append(used, n)
		} else {
			equal(t, "used of "+s.Limit.String(), n, used[len(used)-1])
		}
	}
	return strings.Trim(fmt.Sprint(used), "[]")
}

func TestRequestsAndTokensAreCountedApart(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(keyed("requests", core.PerHour(10)), tokens("input"), tokens("output"))
		allowN(t, p, "AllowN", 700)
		equal(t, "AllowN", usedOf(t, p, "AllowN"), "1 700 700")
		for name, c := range map[string]struct {
			call   core.Call
			settle int
			want   string
		}{
			"Cost":              {core.Call{Cost: 300}, -1, "1 300 300"},
			"Costs":             {core.Call{Costs: map[string]int{"input": 20, "requests": 2}}, -1, "2 20 1"},
			"Costs before Cost": {core.Call{Cost: 300, Costs: map[string]int{"input": 0}}, -1, "1 0 300"},
			"Settle":            {core.Call{Cost: 300}, 700, "1 700 700"},
			"Settle(0)":         {core.Call{Cost: 300}, 0, "0 0 0"},
		} {
			c.call.Key = name
			ticket := acquire(t, p, c.call)
			if c.settle >= 0 {
				must(t, ticket.Settle(c.settle))
			}
			ticket.Done()
			equal(t, name, usedOf(t, p, name), c.want)
		}

		plain := lim.Policy(keyed("a", core.PerHour(100)), keyed("b", core.PerHour(100)))
		must(t, acquire(t, plain, core.Call{Key: "k", Cost: 5}).Settle(7))
		equal(t, "without Cost or Settle", usedOf(t, plain, "k"), "7 7")
	})
}

func TestBadCostsAreErrors(t *testing.T) {
	p := newLimiter(t).Policy(tokens("input"))
	_, err := p.Acquire(t.Context(), core.Call{Key: "k", Costs: map[string]int{"inptu": 1}})
	wantIs(t, err, core.ErrUnknownRule)
	_, err = p.Acquire(t.Context(), core.Call{Key: "k", Costs: map[string]int{"input": -1}})
	wantIs(t, err, core.ErrNegativeCost)
	wantError(t, err, `"input"`, "-1")
}

func TestEachRuleCanHaveItsOwnReport(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(tokens("input"), tokens("output"), tokens("total"))
		must(t, p.Do(t.Context(), core.Call{Key: "k", Cost: 100}, func(ctx context.Context) error {
			core.ReportTo(ctx, "input", 7)
			core.ReportTo(ctx, "output", 200)
			core.ReportTo(ctx, "output", 30)
			core.ReportTo(ctx, "outptu", 1)
			core.Report(ctx, 237)
			return nil
		}))
		equal(t, "used", usedOf(t, p, "k"), "7 230 237")
		wantLogged(t, lim, "ReportTo names no rule", 1)
		wantLogged(t, lim, "outptu", 1)
	})
}

func TestAReportIsBilledHoweverTheWorkEnds(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		guesses := settling(keyed("guesses", core.PerHour(10)), core.OnlyStatuses(http.StatusUnauthorized))
		p := lim.Policy(keyed("requests", core.PerHour(10)), tokens("tokens"), guesses)
		for name, end := range map[string]func(*core.Ticket, context.CancelFunc){
			"Done":            func(ticket *core.Ticket, _ context.CancelFunc) { ticket.Done(); ticket.Done() },
			"Done, cancelled": func(ticket *core.Ticket, leave context.CancelFunc) { leave(); ticket.Done() },
			"the client left": func(ticket *core.Ticket, leave context.CancelFunc) { leave(); ticket.Finish(0) },
			"Finish":          func(ticket *core.Ticket, _ context.CancelFunc) { ticket.Finish(401); ticket.Done() },
			"Done and Finish": func(ticket *core.Ticket, _ context.CancelFunc) { ticket.Done(); ticket.Finish(401) },
		} {
			for _, n := range []int{0, 30, 700} {
				key := fmt.Sprint(name, " ", n)
				ctx, leave := context.WithCancel(t.Context())
				ticket, err := p.Acquire(ctx, core.Call{Key: key, Costs: map[string]int{"tokens": 100}})
				must(t, err)
				core.Report(ticket.Context(), n)
				end(ticket, leave)
				leave()
				equal(t, key, usedOf(t, p, key), fmt.Sprintf("1 %d 1", n))
			}
		}

		p = lim.Policy(tokens("panics"))
		wantError(t, panicOf(func() {
			_ = p.Do(t.Context(), core.Call{Key: "k", Cost: 100}, func(ctx context.Context) error { core.Report(ctx, 30); panic("boom") })
		}), "boom")
		equal(t, "after a panic", usedOf(t, p, "k"), "30")
	})
}

func TestAReportAfterDoneIsBilledByFinish(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(tokens("tokens"))
		ticket := acquire(t, p, core.Call{Key: "k", Cost: 100})
		core.Report(ticket.Context(), 30)
		ticket.Done()
		core.Report(ticket.Context(), 5)
		ticket.Finish(http.StatusOK)
		equal(t, "used", usedOf(t, p, "k"), "35")
	})
}

func TestADroppedTicketBillsItsReports(t *testing.T) {
	for name, lim := range map[string]*core.Limiter{"memory": newLimiter(t), "redis": onRedis(t, redistest.Start(t).Client(), "test")} {
		p := lim.Policy(tokens("tokens"))
		ticket, err := p.Acquire(t.Context(), core.Call{Key: "k", Cost: 100})
		must(t, err)
		ctx := ticket.Context()
		core.Report(ctx, 30)
		eventually(t, name+": the report is billed", 30*time.Second, func() bool {
			runtime.GC()
			acquire(t, p, core.Call{Key: "other", Costs: map[string]int{"tokens": 0}}).Done()
			return left(t, lim, "tokens", "k") == 970
		})
		core.Report(ctx, 500) // the work goes on without its ticket
		equal(t, name, usedOf(t, p, "k"), "530")
	}
}

func TestEveryStandingComesWithTheDecision(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(keyed("requests", core.PerHour(1)), tokens("tokens"), hidden(keyed("hidden", core.PerHour(9))),
			dry(keyed("dry", core.PerHour(9))), keyed("idle", core.Daily(5)), scoped(keyed("local", core.PerHour(7)), core.Instance))
		for i, wait := range []bool{false, false, false, true} { // the first refusal is remembered
			var standings []core.Standing
			call := core.Call{Key: "k", Costs: map[string]int{"tokens": 100, "idle": 0}, Wait: wait, Standings: &standings}
			err := p.Do(within(t, time.Minute), call, func(context.Context) error { return nil })
			equal(t, "refused", reasonIn(err) == core.Exceeded, i > 0)
			var got string
			for _, s := range standings {
				got += fmt.Sprint(s.Rule, "=", s.Remaining, " ")
			}
			equal(t, fmt.Sprint("call ", i), got, "requests=0 tokens=900 tokens=900 idle=5 local=6 ")
		}
	})
}

func TestStandingsCostNoCallOfTheStore(t *testing.T) {
	withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
		p := lim.Policy(keyed("a", core.PerHour(1)), keyed("b", core.PerHour(5)))
		for _, calls := range []int64{1, 1, 0} {
			var standings []core.Standing
			before := s.calls.Load()
			acquire(t, p, core.Call{Key: "k", Standings: &standings})
			equal(t, "standings and calls", [2]int64{int64(len(standings)), s.calls.Load() - before}, [2]int64{2, calls})
		}
	})
}

func TestHeadersKeepToRequests(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(keyed("requests", core.PerHour(100)), tokens("tokens"))
		equal(t, "allowed", acquire(t, p, core.Call{Key: "k", Cost: 900}).Shown.Rule, "requests")
		equal(t, "refused", acquire(t, p, core.Call{Key: "k", Cost: 900}).Shown.Rule, "tokens")
		for name, settle := range map[string]func(core.Outcome) int{"logins": core.OnlyStatuses(401), "errors": core.RefundServerErrors} {
			p = lim.Policy(keyed(name+" loose", core.PerHour(100)), settling(keyed(name, core.PerHour(5)), settle))
			equal(t, "a rule that settles by status", acquire(t, p, core.Call{Key: "k"}).Shown.Rule, name)
		}
	})
}
