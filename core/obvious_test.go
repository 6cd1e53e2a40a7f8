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
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

// These are calls that look right to somebody who has not read the manual.

func TestWhenTwiceNeedsBoth(t *testing.T) {
	p := newLimiter(t).Policy(core.Global("r", core.PerHour(0)).When(match.Path("/a")).When(func(r keyfunc.Request) bool { return keyfunc.Header("B")(r) != "" }))
	allowed := func(r *http.Request) bool { return admit(t, p, r).Decision.Allowed }
	equal(t, "allowed", [...]bool{allowed(get("/a", "B", "1")), allowed(get("/a")), allowed(get("/b", "B", "1"))}, [...]bool{false, true, true})
}

func TestANilFunctionFailsAtStartUp(t *testing.T) {
	lim := newLimiter(t)
	wantError(t, panicOf(func() { lim.Policy(core.By("r", nil, core.PerHour(1))) }), `rule "r"`, "core.Global")
	wantError(t, panicOf(func() { lim.Policy(keyed("r", core.PerHour(1)).When(nil)) }), `rule "r"`, "When got nil")
	wantError(t, panicOf(func() { lim.OnRefusal(nil) }), "OnRefusal got nil")
	wantError(t, panicOf(func() { core.New(nil) }), "option is nil")
}

func TestWhatACallCannotUseIsLoggedOnce(t *testing.T) {
	lim, one := newLimiter(t), limits(core.PerHour(9))
	p := lim.Policy(keyed("posts", one...).When(match.Method("POST")), core.Rule{
		Name: "r", Limits: one, Plan: keyfunc.Header("Plan"),
		LimitsFor: func(keyfunc.Request) []core.Limit { return nil }, Cost: func(keyfunc.Request) int { return 2 },
	})
	admit(t, p, get("/"))
	left(t, lim, "r", "")
	wantLogged(t, lim, "level=", 0)
	acquire(t, p, core.Call{Rules: []string{"r"}, Plan: "free", Cost: 1})
	wantLogged(t, lim, "level=", 1)
	for range 2 {
		_, err := p.Allow(t.Context(), "k")
		must(t, err)
	}
	for _, part := range []string{"Match", "LimitsFor", "Plan", "Cost"} {
		wantLogged(t, lim, "no request for the rule's "+part, 1)
	}
	p = lim.Policy(core.Rule{Name: "plans", Limits: one, Plans: map[string][]core.Limit{"pro": one}})
	admit(t, p, get("/"))
	wantLogged(t, lim, "no Plan function", 1)
}

func TestAChangeReplacesOnlyLimitsOfItsKind(t *testing.T) {
	type named = map[string][]core.Limit
	for want, change := range map[string][]core.Limit{
		"[9/min 1 concurrent]": {core.PerMinute(9)},
		"[3 concurrent 5/h]":   {core.Concurrent(3)},
		"[9/min 3 concurrent]": {core.PerMinute(9), core.Concurrent(3)},
		"[0/min]":              {core.PerMinute(0)},
		"[]":                   {core.Unlimited()},
	} {
		for _, door := range []any{
			core.Override{Key: "k"}, core.Override{Plan: "pro"}, core.Override{AllKeys: true},
			core.RuleConfig{Keys: named{"k": change}}, core.RuleConfig{Plans: named{"pro": change}}, core.RuleConfig{Limits: change},
		} {
			lim, rule := newLimiter(t), keyed("r", core.PerHour(5), core.Concurrent(1))
			rule.Plan = keyfunc.Header("Plan")
			p := lim.Policy(rule)
			switch door := door.(type) {
			case core.Override:
				door.Rule, door.Limits = "r", change
				must(t, lim.Override(t.Context(), door))
			case core.RuleConfig:
				must(t, lim.Configure(core.Config{"r": door}))
			}
			usage, err := p.Usage(t.Context(), core.Call{Key: "k", Plan: "pro"})
			must(t, err)
			var got []core.Limit
			for _, s := range usage {
				got = append(got, s.Limit)
			}
			equal(t, fmt.Sprintf("%+v", door), fmt.Sprint(got), want)
		}
	}
}

func TestAcquiresContextBoundsOnlyTheWait(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.Rule{Name: "r", Limits: limits(core.Concurrent(1)), Breaker: &core.Breaker{MinRequests: 1}})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		held, err := p.Acquire(ctx, core.Call{Wait: true})
		must(t, err)
		cancel()
		time.Sleep(time.Hour)
		refused := acquire(t, p, core.Call{})
		equal(t, "a second call", reasonIn(context.Cause(refused.Context())), core.Busy)
		held.Finish(http.StatusBadGateway)
		equal(t, "after a failure", acquire(t, p, core.Call{}).Reason, core.BreakerOpen)
	})
}

func TestADroppedTicketEndsWhenItIsCollected(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.Rule{Name: "r", Limits: limits(core.Concurrent(3)), Breaker: &core.Breaker{Timeout: time.Hour}})
		acquire(t, p, core.Call{})
		for _, finished := range []bool{true, false} {
			ticket, err := p.Acquire(t.Context(), core.Call{})
			if must(t, err); finished {
				ticket.Done()
			}
		}
		eventually(t, "one slot came back", 30*time.Second, func() bool {
			runtime.GC()
			time.Sleep(50 * time.Millisecond)
			return left(t, lim, "r", "") == 2
		})
		acquire(t, p, core.Call{})
		wantLogged(t, lim, "dropped unfinished", 1)
	})
}

func TestNothingLeaksWhicheverFunctionPanics(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		var culprit string
		visit := func(name string) {
			if name == culprit {
				panic("boom")
			}
		}
		lim.OnRefusal(func(core.Refusal) { visit("hook") })
		p := lim.Policy(core.Global("slots", core.Concurrent(1)), core.Global("quota", core.PerHour(9)), core.Rule{
			Name: "trial", Limits: limits(core.PerHour(0)), DryRun: true,
			Key:       func(keyfunc.Request) string { visit("Key"); return "k" },
			Match:     func(keyfunc.Request) bool { visit("Match"); return true },
			Plan:      func(keyfunc.Request) string { visit("Plan"); return "" },
			Cost:      func(keyfunc.Request) int { visit("Cost"); return 1 },
			LimitsFor: func(keyfunc.Request) []core.Limit { visit("LimitsFor"); return nil },
		})
		for _, culprit = range []string{"hook", "Key", "Match", "Plan", "Cost", "LimitsFor"} {
			wantError(t, panicOf(func() { admit(t, p, get("/")) }), "boom")
			wantError(t, panicOf(func() { acquire(t, p, core.Call{Request: get("/"), Wait: true}) }), "boom")
			equal(t, "left after "+culprit, [...]int{left(t, lim, "slots", ""), left(t, lim, "quota", "")}, [...]int{1, 9})
		}
	})
}

func TestReasonsKeepTheirValues(t *testing.T) {
	var names []string
	for reason := range core.Reason(11) {
		names = append(names, reason.String())
	}
	equal(t, "names", strings.Join(names, ","), "allowed,exceeded,can never fit,banned,queue full,busy,breaker open,unsettled,overloaded,quota used up,invalid")
}
