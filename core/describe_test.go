package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

func TestWhichLimitADecisionDescribes(t *testing.T) {
	for name, c := range map[string]struct {
		named, other core.Limit
		cost, calls  int
		reason       core.Reason
	}{
		"the fewest left":             {core.PerHour(3), core.PerMinute(100), 1, 1, 0},
		"of equals, the later reset":  {core.PerHour(3), core.PerMinute(3), 1, 1, 0},
		"requests left, not units":    {core.PerHour(29), core.PerMinute(21), 10, 1, 0},
		"not Concurrent":              {core.PerHour(100), core.Concurrent(1), 1, 1, 0},
		"Concurrent if it is alone":   {core.Concurrent(2), core.Unlimited(), 1, 1, 0},
		"the one that refuses":        {core.PerMinute(1), core.PerHour(9), 1, 2, core.Exceeded},
		"the longest wait":            {core.PerHour(1), core.PerMinute(1), 1, 2, core.Exceeded},
		"never is the longest":        {core.PerMinute(0), core.PerHour(1), 1, 1, core.NeverFits},
		"Concurrent when it is full":  {core.Concurrent(1), core.PerHour(9), 1, 2, core.Busy},
		"a wait longer than the hint": {core.PerMinute(1), core.Concurrent(1), 1, 2, core.Exceeded},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
				for want, p := range map[string]*core.Policy{
					"first": lim.Policy(keyed("first", c.named), keyed("a", c.other)),
					"last":  lim.Policy(keyed("b", c.other), keyed("last", c.named)),
				} {
					var ticket *core.Ticket
					for range c.calls {
						ticket = acquire(t, p, core.Call{Key: "k", Cost: c.cost})
					}
					equal(t, "rule", ticket.Rule, want)
					equal(t, "reason", ticket.Reason, c.reason)
					equal(t, "limit shown", ticket.Shown.Limit, c.named)
				}
			})
		})
	}
}

func TestNeverOutlastsAnyWait(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(keyed("day", core.PerDay(3)), keyed("small", core.TokenBucket(1, time.Hour, 2)))
		allowN(t, p, "k", 2)
		allowN(t, p, "k", 2)
		d := allowN(t, p, "k", 3)
		equal(t, "decision", fmt.Sprint(d.Rule, ", ", d.Reason, ", ", d.RetryAfter), "small, can never fit, 0s")
	})
}

func TestAHiddenRuleRefusesButIsNeverShown(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(hidden(core.Global("secret", core.PerHour(1))), core.Global("public", core.PerHour(9)))
		shown := admit(t, p, get("/")).Shown
		equal(t, "shown", fmt.Sprint(shown.Rule, " ", shown.Remaining), "public 8")
		adm := admit(t, p, get("/"))
		equal(t, "refused by", adm.Decision.Rule, "secret")
		equal(t, "shown with the refusal", adm.Shown, core.Standing{})
	})
}

func TestResetUnixIsRoundedUp(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		time.Sleep(2*time.Second + time.Millisecond)
		shown := admit(t, lim.Policy(core.Global("r", core.PerMinute(1))), get("/")).Shown
		equal(t, "ResetUnix", shown.ResetUnix, time.Now().Unix()+61)
	})
}

func TestUsageOfAQueueSaysWhenItIsEmpty(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p, start := lim.Policy(keyed("r", core.LeakyBucket(1, time.Hour, 5))), time.Now()
		allow(t, p, "k")
		usage, err := p.Usage(t.Context(), core.Call{Key: "k"})
		must(t, err)
		if after := usage[0].ResetUnix - start.Unix(); after < 3599 || after > 3660 {
			t.Errorf("the queue is empty after %d s, want an hour", after)
		}
	})
}

func TestAdmitAppliesTheRulesThatMatch(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		whole := lim.Policy(core.Global("search", core.PerHour(1)).When(match.PathPrefix("/search")))
		p := whole.Except(match.Path("/search/help"))
		for range 2 {
			wantOnly(t, "no match", admit(t, p, get("/other")), core.Decision{Allowed: true})
			wantOnly(t, "exempt", admit(t, p, get("/search/help")), core.Decision{Allowed: true})
		}
		adm := admit(t, p, get("/search"))
		equal(t, "allowed, without a ticket", adm.Decision.Allowed && adm.Ticket == nil, true)
		equal(t, "the same counter, with no exemption", admit(t, whole, get("/search/help")).Decision.Reason, core.Exceeded)
	})
}

func TestByRouteCountsRoutesNotClients(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.ByRoute("route", core.PerHour(9)))
		for i, pattern := range []string{"GET /users/{id}", "GET /users/{id}", "", "", ""} {
			r := from(fmt.Sprintf("203.0.113.%d:1", i))
			r.Pattern = pattern
			admit(t, p, r)
		}
		equal(t, "left", [...]int{left(t, lim, "route", "GET /users/{id}"), left(t, lim, "route", "(unmatched)")}, [...]int{7, 6})
	})
}

func TestACostFunction(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.Rule{Name: "bytes", Limits: limits(core.PerHour(10)), Cost: func(r keyfunc.Request) int { return int(r.HTTP().ContentLength) }})
		r := get("/")
		equal(t, "left after a cost of 0", admit(t, p, r).Decision.Remaining, 10)
		r.ContentLength = 4
		equal(t, "left after 4", admit(t, p, r).Decision.Remaining, 6)
		r.ContentLength = -1
		for range 3 {
			var adm core.Admission
			err := p.Admit(r, nil, &adm)
			wantIs(t, err, core.ErrNegativeCost)
			equal(t, "allowed", adm.Decision.Allowed, false)
		}
		wantLogged(t, lim, "Cost returned a negative number", 1)
		equal(t, "left", left(t, lim, "bytes", ""), 6)
	})
}
