//go:build !race

package core_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

// wantNoAllocation decides for one client, by a direct call and as middleware does.
func wantNoAllocation(t *testing.T, what string, p *core.Policy, allowed bool) {
	t.Helper()
	ctx, r := t.Context(), get("/", "X-Key", "k")
	for name, decide := range map[string]func() bool{
		"Allow": func() bool { d, _ := p.Allow(ctx, "192.0.2.1"); return d.Allowed },
		"Peek":  func() bool { d, _ := p.Peek(ctx, "192.0.2.1"); return d.Allowed },
		"Admit": func() bool { var adm core.Admission; return p.Admit(r, nil, &adm) == nil && adm.Decision.Allowed },
	} {
		var got bool
		allocs := testing.AllocsPerRun(200, func() {
			time.Sleep(10 * time.Millisecond)
			got = decide()
		})
		equal(t, what+": allocations of "+name, allocs, 0)
		equal(t, what+": allowed by "+name, got, allowed)
	}
}

func TestAllocEachAlgorithm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, kind := range []func(n int, window time.Duration) core.Limit{
			core.SlidingWindow, core.SlidingLog, core.FixedWindow,
			func(n int, per time.Duration) core.Limit { return core.TokenBucket(n, per, n) },
			func(n int, per time.Duration) core.Limit { return core.LeakyBucket(n, per, 0) },
		} {
			ample, spent := kind(1000, time.Second), kind(1, time.Hour)
			wantNoAllocation(t, ample.String(), newLimiter(t).Policy(core.By("r", keyfunc.IP(), ample)), true)
			p := newLimiter(t).Policy(core.By("r", keyfunc.IP(), spent))
			allow(t, p, "192.0.2.1")
			wantNoAllocation(t, spent.String(), p, false)
		}
	})
}

func TestAllocThreeRules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wantNoAllocation(t, "three rules", newLimiter(t).Policy(
			core.By("ip", keyfunc.IP(), core.PerSecond(1000), core.PerMinute(10_000)),
			banning(core.By("user", keyfunc.Header("X-Key"), core.PerMinute(10_000)), time.Hour),
			core.Global("all", core.TokenBucket(5000, time.Second, 500)),
		).Except(match.Path("/healthz")), true)
	})
}

func TestAllocTenRules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rules []core.Rule
		for _, name := range "abcdefghij" {
			rules = append(rules, core.By(string(name), keyfunc.IP(), core.FixedWindow(1000, time.Hour)))
		}
		wantNoAllocation(t, "ten rules", newLimiter(t).Policy(rules...), true)
	})
}

func TestAllocManyOverridesAndAHook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lim := newLimiter(t)
		p := lim.Policy(core.By("r", keyfunc.IP(), core.PerSecond(1000)))
		address := func(i int) string { return fmt.Sprintf("10.0.%d.%d", i/256, i%256) }
		block := func(key string) {
			must(t, lim.Override(t.Context(), core.Override{Rule: "r", Key: key, Limits: limits(core.PerHour(0))}))
		}
		for i := range 10_000 {
			block(address(i))
		}
		for i := range 10_000 {
			equal(t, "a blocked key", allow(t, p, address(i)).Reason, core.NeverFits)
		}
		wantNoAllocation(t, "a key without an override", p, true)
		block("192.0.2.1")
		lim.OnRefusal(func(core.Refusal) {})
		wantNoAllocation(t, "a key with one", p, false)
	})
}
