package core_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store/memstore"
)

func TestOneClientCannotDrainTheGlobalAllowance(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.Global("all", core.PerHour(10)), keyed("client", core.PerHour(2)))
		equal(t, "passes", passes(t, p, "bot", 50), 2)
		equal(t, "left for others", left(t, lim, "all", ""), 8)
	})
}

// No allowance returns during this test, so the model is one sum for each counter.
func TestAPolicyIsAllOrNothing(t *testing.T) {
	kinds := []func(n int) core.Limit{
		core.PerDay,
		func(n int) core.Limit { return core.SlidingLog(n, 24*time.Hour) },
		func(n int) core.Limit { return core.FixedWindow(n, 24*time.Hour) },
		func(n int) core.Limit { return core.TokenBucket(1, 24*time.Hour, n) },
	}
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		for seed := range uint64(20) {
			random := rand.New(rand.NewPCG(seed, 0))
			rules := make([]core.Rule, 2+random.IntN(4))
			for i := range rules {
				rules[i] = keyed(fmt.Sprint(seed, "/", i), kinds[random.IntN(len(kinds))](3+random.IntN(20)))
				if random.IntN(3) == 0 {
					rules[i].Scope = core.Instance
				}
			}
			p, used := lim.Policy(rules...), map[[2]string]int{}
			for step := range 40 {
				call, fits := core.Call{Keys: map[string]string{}, Cost: 1 + random.IntN(4)}, true
				for _, r := range rules {
					call.Keys[r.Name] = strconv.Itoa(random.IntN(3))
					fits = fits && used[[2]string{r.Name, call.Keys[r.Name]}]+call.Cost <= r.Limits[0].Capacity()
				}
				equal(t, fmt.Sprintf("seed %d, step %d: allowed", seed, step), acquire(t, p, call).Allowed, fits)
				for rule, key := range call.Keys {
					if fits {
						used[[2]string{rule, key}] += call.Cost
					}
				}
			}
			for _, r := range rules {
				for _, key := range []string{"0", "1", "2"} {
					equal(t, "left of "+r.Name, left(t, lim, r.Name, key), r.Limits[0].Capacity()-used[[2]string{r.Name, key}])
				}
			}
		}
	})
}

func TestRacingCallersAndChangesAdmitExactlyTheLimit(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(keyed("client", core.PerHour(30)), core.Global("all", core.PerHour(100)))
		var allowed atomic.Int64
		var callers sync.WaitGroup
		for i := range 16 {
			callers.Go(func() {
				remove := lim.OnRefusal(func(core.Refusal) {})
				defer remove()
				err := errors.Join(
					lim.Configure(core.Config{"client": {Limits: limits(core.PerHour(30 + i))}}),
					lim.Override(t.Context(), core.Override{Rule: "client", Key: strconv.Itoa(i), Limits: limits(core.PerHour(40))}),
				)
				equal(t, "error of a change", err, nil)
				for range 25 {
					if d, _ := p.Allow(t.Context(), strconv.Itoa(i)); d.Allowed {
						allowed.Add(1)
					}
				}
			})
		}
		callers.Wait()
		equal(t, "allowed", allowed.Load(), 100)
		stats := lim.Stats().Rules[1]
		equal(t, "counts", [...]uint64{stats.Allowed, stats.Refused}, [...]uint64{100, 300})
	})
}

func TestADryRunReportsAndChangesNothing(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		ip := keyfunc.IP()
		p := lim.Policy(
			dry(banning(core.By("tight", ip, core.PerHour(1)), time.Hour)),
			dry(core.By("zero", ip, core.PerHour(0))),
			dry(core.By("queue", ip, core.LeakyBucket(1, time.Hour, 1))),
			dry(core.By("slots", ip, core.Concurrent(3))),
			dry(core.Rule{Name: "cost", Limits: limits(core.PerHour(1)), Cost: func(keyfunc.Request) int { return -1 }}),
			core.By("real", ip, core.PerHour(9)),
		)
		reports, start := map[string]int{}, time.Now()
		lim.OnRefusal(func(r core.Refusal) { reports[fmt.Sprint(r.Rule, ": ", r.Reason, " ", r.DryRun)]++ })
		for i := range 4 {
			adm := admit(t, p, get("/"))
			equal(t, "decision", adm.Decision, core.Decision{Allowed: true, Rule: "real", Limit: 9, Remaining: 8 - i, ResetAfter: time.Hour})
			equal(t, "shown", adm.Shown.Rule, "real")
		}
		equal(t, "delay", time.Since(start), 0)
		equal(t, "reports", fmt.Sprint(reports), "map[queue: queue full true:2 slots: busy true:1 tight: exceeded true:3 zero: can never fit true:4]")
		equal(t, "counted", lim.Stats().Rules[0].DryRefused, 3)
		wantLogged(t, lim, `would refuse a request" rule=tight`, 1)
		equal(t, "Allow beside a dry Concurrent", allow(t, p, "k").Allowed, true)

		must(t, lim.Configure(core.Config{"tight": {DryRun: new(false)}}))
		equal(t, "once it is live, with no ban from before", peek(t, p, "192.0.2.1").Reason, core.Exceeded)
	})
}

func TestHooksAndStats(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.By("ip", keyfunc.IP(), core.PerMinute(1), core.PerHour(1)), core.Global("all", core.PerHour(9)))
		var heard []core.Refusal
		others := 0
		remove := lim.OnRefusal(func(r core.Refusal) { heard = append(heard, r) })
		lim.OnRefusal(func(core.Refusal) { others++ })
		r := from("203.0.113.7:1")
		admit(t, p, r)
		admit(t, p, r)
		remove()
		remove()
		admit(t, p, r)
		want := core.Refusal{Context: r.Context(), Request: r, Rule: "ip", Key: hookKey(t, "203.0.113.7"), Reason: core.Exceeded, RetryAfter: time.Hour}
		if len(heard) != 1 || heard[0].Request != r || heard[0].Context != want.Context || fmt.Sprint(heard[0]) != fmt.Sprint(want) {
			t.Errorf("heard %+v, want %+v", heard, want)
		}
		equal(t, "calls of the other hook", others, 2)

		var got []string
		for _, s := range lim.Stats().Rules {
			got = append(got, fmt.Sprintf("%s %v %v %v %d %d", s.Name, s.Limits, s.Scope, s.Failure, s.Allowed, s.Refused))
		}
		equal(t, "stats", strings.Join(got, "; "), "ip [1/min 1/h] per client local 1 2; all [9/h] shared local 1 0")
	})
}

func TestStoreReportDescribesTheGivenMemoryStore(t *testing.T) {
	lim := newLimiter(t, core.WithStore(memstore.New(memstore.WithMaxBytes(1<<20))))
	allow(t, lim.Policy(keyed("r", core.PerHour(1))), "k")
	report := lim.StoreReport(t.Context())
	equal(t, "keys and cap", [...]int64{report.Keys, report.MaxBytes}, [...]int64{1, 1 << 20})
	equal(t, "shared", lim.Stats().Shared, false)
}
