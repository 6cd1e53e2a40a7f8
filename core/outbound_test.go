package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/keyfunc"
)

type sentCall struct {
	*core.Ticket
	Pause func(time.Duration)
}

func send(t *testing.T, p *core.Policy, url string, headers ...string) sentCall {
	t.Helper()
	ticket, pause, err := sibling.Send(p, get(url, headers...), nil)
	must(t, err)
	ticket.(*core.Ticket).Done()
	return sentCall{ticket.(*core.Ticket), pause}
}

func TestOutboundCallsWaitForTheirHost(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p, start := lim.Policy(core.ByRoute("hosts", core.PerMinute(1))), time.Now()
		send(t, p, "https://a.example/")
		send(t, p, "https://b.example/")
		equal(t, "two hosts", time.Since(start), 0)
		send(t, p, "https://A.example:443/other")
		equal(t, "the first again", time.Since(start), time.Minute)
	})
}

func TestAPauseHoldsOneHost(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p, start := lim.Policy(core.ByRoute("hosts", core.PerHour(9))), time.Now()
		ticket := send(t, p, "https://a.example/")
		ticket.Pause(time.Minute)
		ticket.Pause(time.Second)
		send(t, p, "https://b.example/")
		_, _, err := sibling.Send(p, get("https://a.example/").WithContext(within(t, time.Second)), nil)
		equal(t, "a call with too little time", reasonIn(err), core.Banned)
		equal(t, "time spent", time.Since(start), 0)

		equal(t, "left after the pause", send(t, p, "https://a.example/").Remaining, 7)
		equal(t, "the pause", time.Since(start), time.Minute)
	})
}

func TestAPauseHoldsOnlyTheKeyThatWasRefused(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.By("tokens", keyfunc.Header("Token"), core.PerHour(9)), core.ByRoute("hosts", core.PerHour(9)))
		start := time.Now()
		call := func(url, token string) sentCall { return send(t, p, url, "Token", token) }
		call("https://a.example/", "one").Pause(time.Minute)
		call("https://a.example/", "two")
		call("https://b.example/", "one")
		equal(t, "another token, and another host", time.Since(start), 0)
		call("https://a.example/other", "one")
		equal(t, "the pause", time.Since(start), time.Minute)
	})
}

func TestQueuedCallsStayEvenlySpacedAfterAPause(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p, start := lim.Policy(core.ByRoute("hosts", core.LeakyBucket(1, time.Second, 5)), core.Global("quota", core.PerHour(9))), time.Now()
		first := send(t, p, "https://a.example/")
		sent := make(chan time.Duration, 3)
		results := arrive(3, func() string {
			defer func() { sent <- time.Since(start) }()
			return send(t, p, "https://a.example/").Reason.String()
		})
		first.Pause(10 * time.Second)
		equal(t, "allowed", strings.Count(results(), "allowed"), 3)
		equal(t, "sent after", fmt.Sprint(<-sent, <-sent, <-sent), "10s 11s 12s")
		equal(t, "left", left(t, lim, "quota", ""), 5)
	})
}

func TestOutboundRulesAreSharedAndPausedInAnOutage(t *testing.T) {
	withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
		p, start := lim.Policy(keyed("hosts", core.PerHour(10))), time.Now()
		s.down.Store(true)
		ticket := send(t, p, "https://a.example/")
		equal(t, "left of this instance's share", ticket.Remaining, 4)
		ticket.Pause(time.Minute)
		send(t, p, "https://a.example/")
		equal(t, "the pause", time.Since(start), time.Minute)
	}, core.WithInstances(2))
}
