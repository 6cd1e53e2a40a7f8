package core_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/weir/weir/core"
)

func TestABanLastsItsLengthDespiteRetries(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(banning(keyed("r", core.PerHour(100), core.PerSecond(1)), 10*time.Second))
		allow(t, p, "k")
		for wait := 10 * time.Second; wait > 0; wait -= 250 * time.Millisecond {
			d := allow(t, p, "k")
			equal(t, "refusal", fmt.Sprint(d.Reason, d.RetryAfter, d.Remaining), fmt.Sprint(core.Banned, wait, 0))
			time.Sleep(250 * time.Millisecond)
		}
		equal(t, "allowed afterwards", allow(t, p, "k").Allowed, true)
		equal(t, "left", left(t, lim, "r", "k"), 98)
	})
}

func TestABanShorterThanTheLimitsWait(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(banning(keyed("r", core.PerHour(1)), time.Minute))
		allow(t, p, "k")
		equal(t, "RetryAfter", allow(t, p, "k").RetryAfter, time.Hour)
	})
}

func TestWhatStartsABan(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		for name, c := range map[string]struct {
			key    string
			excess func(*core.Policy)
			banned bool
		}{
			"Allow":         {"k", func(p *core.Policy) { allow(t, p, "k") }, true},
			"Allow, later":  {"k", func(p *core.Policy) { peek(t, p, "k"); allow(t, p, "k") }, true},
			"the empty key": {"", func(p *core.Policy) { allow(t, p, "") }, false},
			"Peek":          {"k", func(p *core.Policy) { peek(t, p, "k") }, false},
			"Wait":          {"k", func(p *core.Policy) { _, _ = p.Wait(within(t, time.Minute), "k") }, false},
			"never fits":    {"k", func(p *core.Policy) { allowN(t, p, "k", 2) }, false},
		} {
			p := lim.Policy(banning(keyed(name, core.PerHour(1)), time.Hour))
			allow(t, p, c.key)
			c.excess(p)
			equal(t, name, peek(t, p, c.key).Reason == core.Banned, c.banned)
		}
	})
}

func TestOnlyARulesOwnExcessBans(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(banning(keyed("r", core.PerHour(5), core.Concurrent(1)), time.Hour), core.Global("all", core.PerHour(1)))
		ticket := acquire(t, p, core.Call{Key: "k"})
		for range 9 {
			equal(t, "refused by", acquire(t, p, core.Call{Key: "k"}).Rule, "all")
		}
		ticket.Done()
		equal(t, "left", left(t, lim, "r", "k"), 4)
	})
}

func TestOnlySettledUsageBans(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(banning(settling(keyed("login", core.PerHour(5)), core.OnlyStatuses(401)), time.Hour))
		for status, want := range map[int]core.Reason{200: 0, 401: core.Banned} {
			call := core.Call{Key: strconv.Itoa(status)}
			var running []*core.Ticket
			for range 50 {
				if ticket := acquire(t, p, call); ticket.Allowed {
					running = append(running, ticket)
				} else {
					equal(t, "a parallel login", ticket.Reason, core.Unsettled)
				}
			}
			equal(t, "logins that ran", len(running), 5)
			for _, ticket := range running {
				ticket.Finish(status)
			}
			equal(t, "the next login", acquire(t, p, call).Reason, want)
		}
	})
}

func TestResetOrAnExemptionLiftsABan(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(banning(keyed("r", core.PerHour(1)), time.Hour))
		equal(t, "passes", passes(t, p, "a", 3)+passes(t, p, "b", 3), 2)
		list, err := lim.Lookup(t.Context(), "r", "a", "")
		must(t, err)
		equal(t, "banned", list[0].Banned, true)
		equal(t, "found", reset(t, lim, "r", "a"), true)
		equal(t, "after Reset", passes(t, p, "a", 1), 1)
		must(t, lim.Override(t.Context(), core.Override{Rule: "r", Key: "b", Limits: limits(core.Unlimited())}))
		equal(t, "when exempt", passes(t, p, "b", 3), 3)
	})
}
