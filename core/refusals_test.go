package core_test

import (
	"testing"
	"time"

	"github.com/weir/weir/core"
)

func TestARefusalIsRememberedForUpToASecond(t *testing.T) {
	for window, wantCalls := range map[time.Duration]int64{3 * time.Second: 4, 300 * time.Millisecond: 2} {
		withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
			p := lim.Policy(keyed("r", core.SlidingWindow(1, window)), core.Global("all", core.PerHour(9)))
			allow(t, p, "k")
			for wait := window; wait > 0; wait -= 10 * time.Millisecond {
				equal(t, "refusal", allow(t, p, "k"), core.Decision{Reason: core.Exceeded, Rule: "r", Limit: 1, RetryAfter: wait, ResetAfter: wait})
				time.Sleep(10 * time.Millisecond)
			}
			equal(t, "calls of the store", s.calls.Load(), wantCalls)
			equal(t, "allowed on time", allow(t, p, "k").Allowed, true)
		})
	}
}

func TestARememberedRefusalAnswersOnlyItsOwnQuestion(t *testing.T) {
	withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
		p, other := lim.Policy(keyed("r", core.PerHour(10))), lim.Policy(keyed("other", core.PerHour(10)))
		ticket := acquire(t, p, core.Call{Key: "k", Cost: 8})
		allowN(t, p, "k", 5)
		equal(t, "a higher cost", allowN(t, p, "k", 6).Reason, core.Exceeded)
		equal(t, "calls of the store", s.calls.Load(), 2)
		equal(t, "a lower cost", allowN(t, p, "k", 2).Allowed, true)
		equal(t, "another key", allowN(t, p, "j", 5).Allowed, true)
		equal(t, "another rule", allowN(t, other, "k", 5).Allowed, true)
		must(t, ticket.Settle(0))
		equal(t, "after a refund", allowN(t, p, "k", 5).Allowed, true)
		allowN(t, p, "k", 5)
		must(t, lim.Configure(core.Config{"r": {Limits: limits(core.PerHour(12))}}))
		equal(t, "another limit", allowN(t, p, "k", 5).Allowed, true)
	})
}

func TestWhichRefusalsAreRemembered(t *testing.T) {
	one := core.PerHour(1)
	for _, c := range []struct {
		rule       core.Rule
		remembered bool
	}{
		{keyed("plain", one), true},
		{keyed("queue", core.LeakyBucket(1, time.Hour, 0)), true},
		{banning(keyed("ban", one), time.Hour), true},
		{banning(settling(keyed("ban that settles", one), core.Reported), time.Hour), true},
		{keyed("concurrent", core.Concurrent(1)), false},
		{dry(keyed("dry", one)), false},
		{settling(keyed("settles", one), core.Reported), false},
	} {
		withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
			p, call := lim.Policy(c.rule), core.Call{Key: "k"}
			must(t, acquire(t, p, call).Settle(1))
			acquire(t, p, call)
			calls := s.calls.Load()
			acquire(t, p, call)
			equal(t, c.rule.Name, s.calls.Load() == calls, c.remembered)
		})
	}
}

func TestARememberedRefusalHidesNoExcessThatBans(t *testing.T) {
	withFaults(t, func(t *testing.T, lim *core.Limiter, _ *faultyStore) {
		p := lim.Policy(core.Global("all", core.PerMinute(1)), banning(keyed("r", core.PerMinute(1)), time.Hour))
		allow(t, p, "bot")
		equal(t, "refused by", allow(t, p, "other").Rule, "all")
		equal(t, "the bot", allow(t, p, "bot").Reason, core.Banned)
	})
}

func TestAnImpatientCallersRefusalDoesNotKeepOthersFromTheQueue(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.Global("r", core.LeakyBucket(10, time.Second, 4)))
		wait := func() string { return resultOf(p.Wait(t.Context(), "")) }
		queued := arrive(5, wait)
		equal(t, "Allow", allow(t, p, "").Reason, core.QueueFull)
		time.Sleep(100 * time.Millisecond)
		equal(t, "Wait, once there is a place", wait(), "allowed")
		queued()
	})
}
