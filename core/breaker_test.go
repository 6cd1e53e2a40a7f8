package core_test

import (
	"context"
	"net/http"
	"runtime"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

// run has p guard work that takes so long and returns err.
func run(ctx context.Context, p *core.Policy, took time.Duration, err error) error {
	return p.Do(ctx, core.Call{Key: "k"}, func(context.Context) error {
		time.Sleep(took)
		return err
	})
}

func isOpen(t *testing.T, p *core.Policy) bool {
	return reasonIn(run(t.Context(), p, 0, nil)) == core.BreakerOpen
}

// touchy returns a rule whose breaker opens at the first failure, for 5 s.
func touchy(name string, list ...core.Limit) core.Rule {
	return core.Rule{Name: name, Limits: list, Breaker: &core.Breaker{ErrorPercent: 1, MinRequests: 1}}
}

func TestWhenABreakerOpens(t *testing.T) {
	// A plus succeeds, a minus fails, an s fails after 15 s, and a dot is 11 s of rest.
	for history, want := range map[string]bool{
		"---": false, "----": true, "++--": true, "+++--": false, "+++---": true,
		"---.-": false, "++++++.----": true, "s---": true,
	} {
		synctest.Test(t, func(t *testing.T) {
			p := newLimiter(t).Policy(core.Rule{Name: "r", Breaker: &core.Breaker{MinRequests: 4}})
			for _, event := range history {
				switch event {
				case '+':
					must(t, run(t.Context(), p, 0, nil))
				case '-':
					wantIs(t, run(t.Context(), p, 0, errDown), errDown)
				case 's':
					wantIs(t, run(t.Context(), p, 15*time.Second, errDown), errDown)
				default:
					time.Sleep(11 * time.Second)
				}
			}
			equal(t, history, isOpen(t, p), want)
		})
	}
}

func TestABreakerCountsOnlyRequestsThatHaveEnded(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.Rule{Name: "r", Breaker: &core.Breaker{}})
		for range 100 {
			acquire(t, p, core.Call{})
		}
		for range 20 {
			wantIs(t, run(t.Context(), p, 0, errDown), errDown)
		}
		equal(t, "open", isOpen(t, p), true)
	})
}

func TestAnOpenBreakerIsAskedBeforeTheStore(t *testing.T) {
	withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
		p := lim.Policy(touchy("r", core.PerHour(9)))
		_, err := p.Allow(t.Context(), "k")
		wantError(t, err, "Acquire")
		admit(t, p, get("/")).Ticket.Finish(http.StatusBadGateway)
		time.Sleep(2 * time.Second)
		wantOnly(t, "admission", admit(t, p, get("/")), core.Decision{Reason: core.BreakerOpen, Rule: "r", RetryAfter: 3 * time.Second})
		equal(t, "calls of the store", s.calls.Load(), 1)
		stats := lim.Stats().Rules[0]
		equal(t, "counts", [...]uint64{stats.Allowed, stats.Refused}, [...]uint64{1, 1})
	})
}

func TestEveryTrialEnds(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(touchy("r"), keyed("quota", core.PerHour(9)))
		straggler := acquire(t, p, core.Call{Key: "k"})
		wantIs(t, run(t.Context(), p, 0, errDown), errDown)
		time.Sleep(5 * time.Second)
		wantIs(t, run(t.Context(), p, 0, errDown), errDown)
		equal(t, "open after a failed trial", isOpen(t, p), true)
		time.Sleep(5 * time.Second)

		equal(t, "a trial that a limit refuses", acquire(t, p, core.Call{Key: "k", Cost: 10}).Reason, core.NeverFits)
		ctx, cancel := context.WithCancel(t.Context())
		cancelled, err := p.Acquire(ctx, core.Call{Key: "k"})
		must(t, err)
		equal(t, "one trial at a time", cancelled.Allowed && isOpen(t, p), true)
		cancel()
		<-cancelled.Context().Done()
		cancelled.Done()

		hung := acquire(t, p, core.Call{Key: "k"})
		equal(t, "a trial after a cancelled one", hung.Allowed && isOpen(t, p), true)
		time.Sleep(31 * time.Second)
		equal(t, "open once a hung trial has made way", isOpen(t, p), false)
		hung.Finish(http.StatusInternalServerError)
		straggler.Finish(http.StatusInternalServerError)
		equal(t, "opened again by work from before", isOpen(t, p), false)
		wantLogged(t, lim, "breaker opened", 1)
		wantLogged(t, lim, "breaker closed", 1)
	})
}

func TestWhatABreakerMakesOfAnEnd(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		full, open := lim.Policy(core.Global("full", core.PerHour(0))), lim.Policy(touchy("open"))
		status := func(code int) func(*core.Policy) {
			return func(p *core.Policy) { admit(t, p, get("/")).Ticket.Finish(code) }
		}
		stacked := func(inner *core.Policy, code int) func(*core.Policy) {
			return func(p *core.Policy) {
				_ = run(t.Context(), open, 0, errDown)
				ticket := admit(t, p, get("/")).Ticket
				admit(t, inner, get("/").WithContext(ticket.Context()))
				ticket.Finish(code)
			}
		}
		for name, c := range map[string]struct {
			work func(*core.Policy)
			want string
		}{
			"200":      {status(200), "success"},
			"404":      {status(404), "success"},
			"500":      {status(500), "failure"},
			"our 429":  {stacked(full, 429), "neither"},
			"our 503":  {stacked(open, 503), "neither"},
			"deadline": {func(p *core.Policy) { _ = run(within(t, time.Second), p, 2*time.Second, errDown) }, "failure"},
			"our refusal in Do": {func(p *core.Policy) {
				_ = p.Do(t.Context(), core.Call{}, func(ctx context.Context) error { return run(ctx, full, 0, nil) })
			}, "neither"},
			"cancelled": {func(p *core.Policy) {
				ctx, cancel := context.WithCancel(t.Context())
				_ = p.Do(ctx, core.Call{}, func(context.Context) error { cancel(); return ctx.Err() })
			}, "neither"},
		} {
			// As a trial, a success lets two more requests in, a failure none, and neither one.
			p := lim.Policy(touchy(name))
			_ = run(t.Context(), p, 0, errDown)
			time.Sleep(5 * time.Second)
			c.work(p)
			got := "failure"
			for _, verdict := range []string{"neither", "success"} {
				if acquire(t, p, core.Call{}).Allowed {
					got = verdict
				}
			}
			equal(t, name, got, c.want)
		}
	})
}

func TestABreakersTimeoutIsADeadlineAndAFailure(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		rule, start := touchy("r"), time.Now()
		rule.Breaker.Timeout = time.Second
		p := lim.Policy(rule)
		ticket := admit(t, p, get("/")).Ticket
		<-ticket.Context().Done()
		equal(t, "deadline", time.Since(start), time.Second)
		equal(t, "timed out", ticket.TimedOut(), true)
		ticket.Finish(http.StatusOK)
		equal(t, "open", isOpen(t, p), true)
	})
}

func TestADryBreakerOnlyReports(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(dry(touchy("r")))
		wantIs(t, run(t.Context(), p, 0, errDown), errDown)
		equal(t, "open", isOpen(t, p), false)
		equal(t, "would refuse", lim.Stats().Rules[0].DryRefused, 1)
	})
}

func TestBreakersAreBoundedAndOpenOnesKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rule := touchy("r")
		rule.Key = keyfunc.Given()
		p := newLimiter(t).Policy(rule)
		wantIs(t, run(t.Context(), p, 0, errDown), errDown)
		before := heapBytes()
		for i := range 40_000 {
			must(t, p.Do(t.Context(), core.Call{Key: strconv.Itoa(i)}, func(context.Context) error { return nil }))
		}
		if grown := heapBytes() - before; grown > 6<<20 {
			t.Errorf("40,000 hosts hold %d bytes", grown)
		}
		equal(t, "open", isOpen(t, p), true)
	})
}

func heapBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
