package adaptertest

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

// tokenRule charges 400 until it hears a report.
func tokenRule(name string, limit core.Limit) core.Rule {
	return core.Rule{Name: name, Key: keyfunc.IP(), Limits: []core.Limit{limit}, Settle: core.Reported, Cost: func(keyfunc.Request) int { return 400 }}
}

func leftOfEach(h http.Header, standings []core.Standing) {
	for _, s := range standings {
		h.Set("left-"+s.Rule, strconv.Itoa(s.Remaining))
	}
}

// reason returns that member of a problem body.
func (r reply) reason() string {
	var p struct{ Reason string }
	if err := json.Unmarshal([]byte(r.body), &p); err != nil {
		r.t.Errorf("body %q: %v", r.body, err)
	}
	return p.Reason
}

// planRows are about quotas, and policies that count in several units.
var planRows = []row{
	{"a quota's refusal says so, and points at the end of the account's period", fakeTime, func(s *scene) {
		end := time.Now().Add(100 * time.Hour).In(time.FixedZone("", 5*3600+2700))
		rule := byIP(core.PerSecond(1), core.Monthly(2))
		rule.Account = func(context.Context, string) core.Account { return core.Account{Anchor: end} }
		s.limit(rule)
		s.send(hello).is(200)
		s.equal("too fast", s.send(hello).isProblem(429, retryAfter, "1").reason(), "")
		time.Sleep(time.Hour)
		s.send(hello).is(200)
		r := s.send(hello).isProblem(429, retryAfter, strconv.Itoa(99*3600), resetHeader, strconv.FormatInt(end.Unix(), 10))
		s.equal("used up", r.reason(), "quota used up")
		time.Sleep(99 * time.Hour)
		s.send(hello).is(200)
	}},
	{"a panic in Account admits nobody", anyTime, func(s *scene) {
		rule := byIP(core.Monthly(2))
		rule.Account = func(context.Context, string) core.Account { panic("no database") }
		s.limit(rule)
		s.send(hello).isProblem(500)
		s.ran(0)
	}},
	{"a header function gets every shown limit, also on a refusal", anyTime, func(s *scene) {
		s.HeaderFunc, s.NoHeaders = leftOfEach, true
		hidden := core.Rule{Name: "hidden", Limits: []core.Limit{core.PerHour(9)}, Hidden: true}
		s.limit(byIP(core.PerHour(2)), tokenRule("tokens", core.PerHour(1000)), hidden)
		s.send(hello).is(200, "Left-Ip", "1", "Left-Tokens", "600", "Left-Hidden", "", limitHeader, "")
		s.send(hello).is(200, "Left-Ip", "0", "Left-Tokens", "200")
		for range 2 { // with Redis, the second is a remembered refusal
			s.send(hello).isProblem(429, "Left-Ip", "0", "Left-Tokens", "200", "Left-Hidden", "")
		}
	}},
	{"Check lists every limit too", fakeTime, func(s *scene) {
		s.HeaderFunc, s.IETF = leftOfEach, true
		s.checking(s.limiter.Policy(byIP(core.PerHour(5)), tokenRule("tokens", core.Daily(1000))),
			func(*http.Request) core.Call { return core.Call{Costs: map[string]int{"tokens": 700}} })
		s.send(hello).is(204, "Left-Ip", "4", "Left-Tokens", "300", "RateLimit-Policy", `"ip";q=5;w=3600, "tokens";q=1000;w=86400`)
		s.send(hello).isProblem(429, "Left-Ip", "4", "Left-Tokens", "300", "RateLimit", `"tokens";r=300;t=86400, "ip";r=4;t=3600`)
	}},
	{"a header function's value stays on one line", anyTime, func(s *scene) {
		s.HeaderFunc = func(h http.Header, _ []core.Standing) { h.Set("Left", "1\r\nSmuggled: yes") }
		s.limit(byIP(core.PerHour(2)))
		s.send(hello).is(200, "Smuggled", "")
	}},
	{"the usual headers keep to requests", anyTime, func(s *scene) {
		s.limit(byIP(core.PerHour(900)), tokenRule("tokens", core.PerHour(1000)))
		keepsToRequests(s)
	}},
	{"the usual headers keep to requests with tokens further in", anyTime, func(s *scene) {
		s.stack(s.limiter.Policy(byIP(core.PerHour(900))), s.limiter.Policy(tokenRule("tokens", core.PerHour(1000))))
		keepsToRequests(s)
	}},
	{"the usual headers keep to requests with tokens further out", anyTime, func(s *scene) {
		s.stack(s.limiter.Policy(tokenRule("tokens", core.PerHour(1000))), s.limiter.Policy(byIP(core.PerHour(900))))
		keepsToRequests(s)
	}},
	{"the usual headers keep to requests that Check counts", anyTime, func(s *scene) {
		requests := s.limiter.Policy(byIP(core.PerHour(900)))
		s.Handler = func(x *Exchange) {
			ticket, _ := x.Check(requests, core.Call{})
			ticket.Done()
		}
		s.limit(tokenRule("tokens", core.PerHour(1000)))
		keepsToRequests(s)
	}},
	{"without a limit on requests, the usual headers show the fewest tokens", anyTime, func(s *scene) {
		s.stack(s.limiter.Policy(tokenRule("outer", core.PerHour(2000))), s.limiter.Policy(tokenRule("inner", core.PerHour(1000))))
		s.send(hello).is(200, limitHeader, "1000", remainingHeader, "600")
	}},
	{"stacked rules of one name are listed once", fakeTime, func(s *scene) {
		s.IETF = true
		s.stack(core.New(quiet).Policy(byIP(core.PerMinute(9))), core.New(quiet).Policy(byIP(core.PerMinute(3))))
		s.send(hello).is(200, "RateLimit-Policy", `"ip";q=3;w=60`, "RateLimit", `"ip";r=2;t=60`)
	}},
}

func keepsToRequests(s *scene) {
	s.send(hello).is(200, limitHeader, "900", remainingHeader, "899")
	s.send(hello).is(200, limitHeader, "900", remainingHeader, "898")
	s.send(hello).isProblem(429, limitHeader, "1000", remainingHeader, "200")
}
