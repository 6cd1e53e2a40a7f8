package core_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/store"
)

func TestAnOutageIsLoggedOnceEachWay(t *testing.T) {
	withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
		p := lim.Policy(keyed("r", core.PerHour(999)))
		for outage := 1; outage <= 2; outage++ {
			for _, down := range []bool{true, false} {
				s.down.Store(down)
				for range 3 {
					equal(t, "degraded", allow(t, p, "k").Degraded, down)
					time.Sleep(time.Second)
				}
				equal(t, "degraded in Stats", lim.Stats().Degraded, down)
			}
			wantLogged(t, lim, "the store is failing", outage)
			wantLogged(t, lim, "the store has recovered", outage)
			equal(t, "time degraded", lim.Stats().DegradedTime, time.Duration(outage)*3*time.Second)
		}
	})
}

func TestOneBadCounterDoesNotFloodTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := remoteStore{newFaultyStore()}
		lim := newLimiter(t, core.WithStore(s))
		bad, good := lim.Policy(keyed("bad", core.PerHour(999))), lim.Policy(keyed("good", core.PerHour(999)))
		s.brokenRule.Store("bad")
		for range 50 {
			equal(t, "degraded", [...]bool{allow(t, bad, "k").Degraded, allow(t, good, "k").Degraded}, [...]bool{true, false})
			time.Sleep(100 * time.Millisecond)
		}
		wantLogged(t, lim, "the store is failing", 1)

		time.Sleep(50 * time.Millisecond) // between two attempts to pay for the bad one
		s.down.Store(true)
		allow(t, good, "k")
		s.down.Store(false)
		allow(t, good, "k")
		equal(t, "degraded once the store says that it is back", lim.Stats().Degraded, false)
	})
}

func TestACallerThatLeavesIsNoOutage(t *testing.T) {
	withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
		p := lim.Policy(scoped(keyed("instance", core.PerHour(1)), core.Instance), keyed("r", core.PerHour(1)))
		s.hung.Store(true)
		_, err := p.Allow(within(t, time.Millisecond), "k")
		wantIs(t, err, context.DeadlineExceeded)
		equal(t, "degraded", lim.Stats().Degraded, false)
		equal(t, "left", left(t, lim, "instance", "k"), 1)
	})
}

func TestAnOverrideThatCannotReachTheFleetIsAnError(t *testing.T) {
	lim := newLimiter(t, core.WithStore(struct{ store.Store }{newFaultyStore()}))
	p := lim.Policy(keyed("r", core.PerHour(1)))
	err := lim.Override(t.Context(), core.Override{Rule: "r", Key: "k", Limits: limits(core.PerHour(0))})
	if err == nil || !strings.Contains(err.Error(), "embed *redisstore.Store") {
		t.Errorf("Override returned %v, want an error with the fix", err)
	}
	equal(t, "allowed", allow(t, p, "k").Allowed, true)
}

func TestPing(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) { must(t, lim.Ping(t.Context())) })
	withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
		s.down.Store(true)
		wantIs(t, lim.Ping(t.Context()), errDown)
		s.hung.Store(true)
		wantIs(t, lim.Ping(t.Context()), core.ErrUnavailable)
	})
}

func TestAClosedLimiterOnlyFinishesItsWork(t *testing.T) {
	withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
		rule := keyed("r", core.Concurrent(1))
		p := lim.Policy(rule)
		ticket := acquire(t, p, core.Call{Key: "k"})
		must(t, lim.Close())
		equal(t, "degraded", acquire(t, p, core.Call{Key: "other"}).Degraded, true)
		wantIs(t, lim.Ping(t.Context()), core.ErrUnavailable)
		_, err := lim.Reset(t.Context(), "r", "other")
		wantIs(t, err, core.ErrUnavailable)
		equal(t, "calls of the store", s.calls.Load(), 1)
		ticket.Done()
		equal(t, "slot free for another instance", peek(t, newLimiter(t, core.WithStore(s)).Policy(rule), "k").Allowed, true)
		wantLogged(t, lim, "the store is failing", 0)
		wantLogged(t, lim, "used after Close", 1)
		equal(t, "degraded in Stats", lim.Stats().Degraded, true)
	})
}

func TestCloseLeavesTheMemoryStoreWorking(t *testing.T) {
	lim := newLimiter(t, core.WithFailure(core.FailClosed))
	p := lim.Policy(keyed("r", core.PerHour(2)))
	allow(t, p, "k")
	must(t, lim.Close())
	equal(t, "passes", passes(t, p, "k", 3), 1)
}
