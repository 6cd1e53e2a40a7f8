package core_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/weir/weir/core"
)

func TestFailureModes(t *testing.T) {
	for name, c := range map[string]struct {
		limiter, rule   core.Failure
		allowed, failed uint64
	}{
		"local":          {core.FailLocal, 0, 2, 0},
		"open":           {core.FailOpen, 0, 5, 0},
		"closed":         {core.FailClosed, 0, 0, 5},
		"a closed rule":  {core.FailOpen, core.FailClosed, 0, 5},
		"a lenient rule": {core.FailClosed, core.FailLocal, 2, 0},
	} {
		for fault, begin := range map[string]func(*core.Limiter, *faultyStore){
			"down":    func(_ *core.Limiter, s *faultyStore) { s.down.Store(true) },
			"hung":    func(_ *core.Limiter, s *faultyStore) { s.hung.Store(true) },
			"in part": func(_ *core.Limiter, s *faultyStore) { s.brokenRule.Store("r") },
			"closed":  func(lim *core.Limiter, _ *faultyStore) { _ = lim.Close() },
		} {
			t.Run(name+"/"+fault, func(t *testing.T) {
				withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
					p := lim.Policy(failing(keyed("r", core.PerHour(2)), c.rule))
					begin(lim, s)
					var allowed, failed uint64
					for range 5 {
						start := time.Now()
						d, err := p.Allow(t.Context(), "k")
						equal(t, "within the timeout", time.Since(start) <= 100*time.Millisecond, true)
						equal(t, "degraded", d.Degraded, err == nil)
						if d.Allowed {
							allowed++
						} else if errors.Is(err, core.ErrUnavailable) {
							failed++
						}
					}
					stats := lim.Stats().Rules[0]
					equal(t, "allowed and failed", [...]uint64{allowed, failed}, [...]uint64{c.allowed, c.failed})
					equal(t, "counts", [...]uint64{stats.Allowed, stats.Failed, stats.Degraded}, [...]uint64{c.allowed, c.failed, 5 - c.failed})
				}, core.WithFailure(c.limiter), core.WithTimeout(100*time.Millisecond))
			})
		}
	}
}

func TestScopesInAnOutage(t *testing.T) {
	withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
		s.down.Store(true)
		ten := core.PerHour(10)
		for _, c := range []struct {
			rule core.Rule
			want int
		}{
			{keyed("client", ten), 4},
			{core.Global("global", ten), 4},
			{core.ByRoute("route", ten), 4},
			{scoped(keyed("shared", ten), core.Shared), 4},
			{core.Global("bucket", core.TokenBucket(1, time.Hour, 10)), 4},
		} {
			equal(t, c.rule.Name, passes(t, lim.Policy(c.rule), "k", 20), c.want)
		}
		for _, limit := range limits(ten, core.TokenBucket(1, time.Hour, 10)) {
			p := lim.Policy(core.Global(limit.String(), limit))
			equal(t, "a cost above the whole", allowN(t, p, "", 11).Reason, core.NeverFits)
			equal(t, "a cost above the share", allowN(t, p, "", 9).Allowed, true)
		}

		calls, p := s.calls.Load(), lim.Policy(scoped(core.Global("instance", ten), core.Instance))
		equal(t, "instance", passes(t, p, "", 20), 10)
		equal(t, "degraded", allow(t, p, "").Degraded, false)
		equal(t, "calls of the store", s.calls.Load(), calls)
	}, core.WithInstances(3))
}

func TestAPartlyFailedPolicyIsStillAllOrNothing(t *testing.T) {
	for failure, want := range map[core.Failure]int{core.FailLocal: 2, core.FailOpen: 5, core.FailClosed: 0} {
		withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
			p := lim.Policy(
				scoped(keyed("instance", core.PerHour(9)), core.Instance), keyed("sound", core.PerHour(5)),
				failing(keyed("broken", core.PerHour(2)), failure),
			)
			s.brokenRule.Store("broken")
			for range 8 {
				_, _ = p.Allow(t.Context(), "k")
			}
			equal(t, failure.String(), [...]int{9 - left(t, lim, "instance", "k"), 5 - left(t, lim, "sound", "k")}, [...]int{want, want})
		})
	}
}

func TestADryRunNeverFailsClosed(t *testing.T) {
	withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
		s.down.Store(true)
		equal(t, "passes", passes(t, lim.Policy(dry(keyed("r", core.PerHour(1)))), "k", 3), 3)
	}, core.WithFailure(core.FailClosed))
}

func TestBansAndBlocksHoldInAnOutage(t *testing.T) {
	for _, failure := range []core.Failure{core.FailLocal, core.FailOpen, core.FailClosed} {
		withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
			p := lim.Policy(core.Global("all", core.PerHour(9)), banning(keyed("r", core.PerSecond(1)), time.Hour))
			passes(t, p, "banned", 2)
			must(t, lim.Override(t.Context(), core.Override{Rule: "r", Key: "blocked", Limits: limits(core.PerHour(0))}))
			s.down.Store(true)
			time.Sleep(time.Minute)
			d := allow(t, p, "banned")
			equal(t, "banned", fmt.Sprint(d.Reason, d.RetryAfter, d.Degraded), "banned 59m0s true")
			equal(t, "blocked", allow(t, p, "blocked").Reason, core.NeverFits)
			equal(t, "Peek", [...]core.Reason{peek(t, p, "banned").Reason, peek(t, p, "blocked").Reason}, [...]core.Reason{core.Banned, core.NeverFits})
			equal(t, "counted as failed", lim.Stats().Rules[0].Failed, 0)
		}, core.WithFailure(failure))
	}
}

func TestATicketIsSettledWhereverItWasTaken(t *testing.T) {
	withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
		p, call := lim.Policy(keyed("r", core.PerHour(10)), keyed("slots", core.Concurrent(1))), core.Call{Key: "k", Cost: 5}
		shared := acquire(t, p, call)
		s.down.Store(true)
		local := acquire(t, p, call)
		must(t, shared.Settle(0))
		shared.Done()
		must(t, local.Settle(1))
		local.Done()
		s.down.Store(false)
		time.Sleep(time.Second)
		equal(t, "left in the store", [...]int{left(t, lim, "r", "k"), left(t, lim, "slots", "k")}, [...]int{9, 1})
		s.down.Store(true)
		equal(t, "left in the next outage", [...]int{left(t, lim, "r", "k"), left(t, lim, "slots", "k")}, [...]int{9, 1})

		_, err := lim.Reset(t.Context(), "r", "k")
		wantIs(t, err, core.ErrUnavailable)
		equal(t, "left here after a Reset that failed", left(t, lim, "r", "k"), 9)
		s.down.Store(false)
		_, err = lim.Reset(t.Context(), "r", "k")
		must(t, err)
		s.down.Store(true)
		equal(t, "left here after one that worked", left(t, lim, "r", "k"), 10)
	})
}

func TestAWaiterReturnsToTheStoreWithItsWholeLimit(t *testing.T) {
	withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
		p := lim.Policy(scoped(keyed("r", core.PerMinute(4)), core.Shared))
		s.down.Store(true)
		passes(t, p, "k", 2)
		time.AfterFunc(time.Second, func() { s.down.Store(false) })
		d, err := p.Wait(t.Context(), "k")
		must(t, err)
		equal(t, "decision", d, core.Decision{Allowed: true, Rule: "r", Limit: 4, Remaining: 1, ResetAfter: time.Minute})
		equal(t, "left, with the two of the outage charged", left(t, lim, "r", "k"), 1)
	}, core.WithInstances(2))
}
