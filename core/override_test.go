package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store/memstore"
)

func TestWhichLimitsApply(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		var own []core.Limit
		p := lim.Policy(core.Rule{
			Name: "r", Key: keyfunc.Header("Key"), Limits: limits(core.PerHour(1)),
			Plans: map[string][]core.Limit{"pro": {core.PerHour(3)}}, Plan: keyfunc.Header("Plan"),
			LimitsFor: func(keyfunc.Request) []core.Limit { return own },
		})
		applies := func(key, plan string) int { return admit(t, p, get("/", "Key", key, "Plan", plan)).Decision.Limit }
		override := func(o core.Override, n int) core.Override {
			o.Rule, o.Limits = "r", limits(core.PerHour(n))
			must(t, lim.Override(t.Context(), o))
			return o
		}
		var file core.RuleConfig
		reload := func() { must(t, lim.Configure(core.Config{"r": file})) }

		equal(t, "Limits, for an unknown plan", applies("k", "gold"), 1)
		file.Limits = limits(core.PerHour(2))
		reload()
		equal(t, "the file's limits", applies("k", "gold"), 2)
		equal(t, "the plan", applies("k", "pro"), 3)
		file.Plans = map[string][]core.Limit{"pro": {core.PerHour(4)}}
		reload()
		equal(t, "the file's plan", applies("k", "pro"), 4)
		own = limits(core.PerHour(5))
		equal(t, "LimitsFor", applies("k", "pro"), 5)
		all := override(core.Override{AllKeys: true}, 6)
		equal(t, "an override for all keys", applies("k", "pro"), 6)
		plan := override(core.Override{Plan: "pro"}, 7)
		equal(t, "an override for the plan", applies("k", "pro"), 7)
		file.Keys = map[string][]core.Limit{"k": {core.PerHour(8)}}
		reload()
		equal(t, "the file's key", applies("k", "pro"), 8)
		key := override(core.Override{Key: "k"}, 9)
		equal(t, "an override for the key", applies("k", "pro"), 9)
		equal(t, "other keys", [...]int{applies("j", "pro"), applies("j", "")}, [...]int{7, 6})

		must(t, lim.Configure(nil))
		for i, o := range []core.Override{key, plan, all} {
			must(t, lim.ClearOverride(t.Context(), o))
			equal(t, "after clearing", applies("k", "pro"), 7-i)
		}
	})
}

func TestInvalidLimitsForFallBackToThePlan(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.Rule{
			Name: "r", Key: keyfunc.Header("Key"), Limits: limits(core.PerHour(7)),
			LimitsFor: func(keyfunc.Request) []core.Limit { return limits(core.PerHour(-1)) },
		})
		for range 100 {
			equal(t, "limit", admit(t, p, get("/", "Key", secret)).Decision.Limit, 7)
			time.Sleep(time.Second)
		}
		wantLogged(t, lim, "LimitsFor returned invalid limits", 2)
		wantLogged(t, lim, secret, 0)
	})
}

func TestAChangeOfCountKeepsUsage(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(keyed("r", core.PerHour(10)))
		passes(t, p, "k", 8)
		for _, step := range []struct {
			limit core.Limit
			want  int
		}{
			{core.PerHour(5), 0}, {core.PerHour(20), 12}, {core.PerHour(70), 50}, {core.Unlimited(), 60},
			{core.PerHour(71), 1}, {core.PerDay(3), 3}, {core.FixedWindow(4, time.Hour), 4},
		} {
			must(t, lim.Override(t.Context(), core.Override{Rule: "r", Key: "k", Limits: limits(step.limit)}))
			equal(t, step.limit.String(), passes(t, p, "k", 60), step.want)
		}
	})
}

func TestAnOverrideLastsItsTime(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(keyed("a/b", core.PerHour(1)))
		for _, o := range []core.Override{{Key: "brief", For: time.Minute}, {Key: secret, For: time.Second}, {Key: secret}} {
			o.Rule, o.Limits = "a/b", limits(core.PerHour(5))
			must(t, lim.Override(t.Context(), o))
		}
		time.Sleep(time.Minute - 1)
		equal(t, "before its end", peek(t, p, "brief").Limit, 5)
		time.Sleep(time.Nanosecond)
		equal(t, "at its end", peek(t, p, "brief").Limit, 1)
		equal(t, "one that replaced a brief one", peek(t, p, secret).Limit, 5)

		list := lim.Overrides()
		if len(list) != 1 || list[0].Rule != "a/b" || list[0].Key != keytext.Shorten(secret) || list[0].AllKeys || !list[0].Expires.IsZero() {
			t.Fatalf("got overrides %+v", list)
		}
		must(t, list[0].Clear(t.Context()))
		equal(t, "once cleared", peek(t, p, secret).Limit, 1)
	})
}

func TestLimitersOnOneMemoryStoreShareOverrides(t *testing.T) {
	shared, rule := core.WithStore(memstore.New()), keyed("r", core.PerHour(9))
	lim, block := newLimiter(t, shared), core.Override{Rule: "r", Key: "k", Limits: limits(core.PerHour(0))}
	lim.Policy(rule)
	earlier := newLimiter(t, shared).Policy(rule)
	must(t, lim.Override(t.Context(), block))
	later := newLimiter(t, shared).Policy(rule)
	equal(t, "passes while blocked", passes(t, earlier, "k", 1)+passes(t, later, "k", 1), 0)
	must(t, lim.ClearOverride(t.Context(), block))
	equal(t, "passes once cleared", passes(t, earlier, "k", 1)+passes(t, later, "k", 1), 2)
}

func TestBadOverrides(t *testing.T) {
	lim, five := newLimiter(t), limits(core.PerHour(5))
	lim.Policy(settling(keyed("r", five...), core.Reported), core.Global("all", five...))
	for want, o := range map[string]core.Override{
		"the rules are all, r":    {Rule: "nope", AllKeys: true, Limits: five},
		"exactly one of":          {Rule: "r", Limits: five},
		"one of Key, Plan":        {Rule: "r", Key: "k", AllKeys: true, Limits: five},
		"Plan and AllKeys":        {Rule: "r", Key: "k", Plan: "pro", Limits: five},
		"no keys; set AllKeys":    {Rule: "all", Key: "k", Limits: five},
		"it has no plans":         {Rule: "r", Plan: "pro", Limits: five},
		"no limits":               {Rule: "r", Key: "k"},
		"count must be 0 or more": {Rule: "r", Key: "k", Limits: limits(core.PerHour(-1))},
		"cannot be settled":       {Rule: "r", Key: "k", Limits: limits(core.LeakyBucket(1, time.Second, 1))},
		"got -1s":                 {Rule: "r", Key: "k", Limits: five, For: -time.Second},
	} {
		wantError(t, lim.Override(t.Context(), o), fmt.Sprintf("weir: rule %q: ", o.Rule), want)
	}
	equal(t, "overrides in force", len(lim.Overrides()), 0)
	_, err := lim.Reset(t.Context(), "nope", "k")
	wantIs(t, err, core.ErrUnknownRule)
}

func TestResetClearsEveryPlansCounters(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		rule := keyed("r", core.PerHour(1))
		rule.Plans = map[string][]core.Limit{"pro": {core.FixedWindow(1, 24*time.Hour)}}
		p, all := lim.Policy(rule), lim.Policy(scoped(core.Global("all", core.PerHour(1)), core.Instance))
		pro := core.Call{Key: "k", Plan: "pro"}
		equal(t, "found before any use", reset(t, lim, "r", "k"), false)
		equal(t, "passes", passes(t, p, "k", 2)+passes(t, p, "j", 2)+passes(t, all, "", 2), 3)
		acquire(t, p, pro)
		equal(t, "found", reset(t, lim, "r", "k") && reset(t, lim, "all", "ignored"), true)
		equal(t, "allowed again", allow(t, p, "k").Allowed && acquire(t, p, pro).Allowed && allow(t, all, "").Allowed, true)
		equal(t, "another key", allow(t, p, "j").Allowed, false)
	})
}
