package adaptertest

import (
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

// forwarding has /api/hello dispatch the request again, to a user's route.
func (s *scene) forwarding(then func(*Exchange)) {
	s.Handler = func(x *Exchange) {
		if x.R.URL.Path == "/api/hello" {
			x.Forward("/api/users/7")
		} else {
			then(x)
		}
	}
}

func answerOK(x *Exchange) { x.W.WriteHeader(http.StatusOK) }

// againRows are about a request that meets a policy twice.
var againRows = []row{
	{"a request that is dispatched again is charged once", anyTime, func(s *scene) {
		s.forwarding(answerOK)
		s.limit(byIP(core.PerMinute(2)))
		s.send(hello).is(200, remainingHeader, "1")
		s.send(hello).is(200, remainingHeader, "0")
		s.send(hello).is(429)
	}},
	{"it needs one slot, and still reports its cost and has its decision", anyTime, func(s *scene) {
		s.Decision = true
		s.forwarding(func(x *Exchange) {
			d, _ := x.Decision()
			s.equal("rule", d.Rule, "ip")
			core.Report(x.Ctx, 40)
		})
		s.limit(settling(100, core.Reported), core.Global("slots", core.Concurrent(1)))
		s.send(hello).is(200, remainingHeader, "99")
		s.send(hello).is(200, remainingHeader, "59")
	}},
	{"it is charged by a rule for its new route", anyTime, func(s *scene) {
		s.forwarding(answerOK)
		s.limit(byIP(core.PerMinute(3)), core.Global("users", core.PerMinute(2)).When(match.Route("/api/users/{id}")))
		s.expect([]int{200, 200}, hello)
		s.send(hello).is(429, limitHeader, "2")
	}},
	{"it is charged under its new key", anyTime, func(s *scene) {
		s.forwarding(answerOK)
		s.limit(core.ByRoute("route", core.PerMinute(1)))
		s.send(hello).is(200)
		s.send("GET /api/users/7").is(429)
	}},
	{"it is charged its new cost", anyTime, func(s *scene) {
		s.forwarding(answerOK)
		rule := byIP(core.PerMinute(100))
		rule.Cost = func(r keyfunc.Request) int { return map[string]int{"": 1, "7": 60}[r.Param("id")] }
		s.limit(rule)
		s.expect([]int{200, 429}, hello)
	}},
	{"a policy that is mounted twice charges once, with no headers too", anyTime, func(s *scene) {
		s.NoHeaders = true
		p := s.limiter.Policy(byIP(core.PerMinute(2)))
		s.stack(p, s.limiter.Policy(core.Global("between", core.PerMinute(9))), p.Except(match.Path("/other")))
		s.expect([]int{200, 200, 429}, hello)
	}},
	{"a writer and a request that are used again are charged again, after a panic too", anyTime, func(s *scene) {
		s.Handler = func(*Exchange) { panic("boom") }
		s.limit(byIP(core.PerMinute(2)))
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/api/hello", nil)
		for range 3 {
			func() {
				defer func() { _ = recover() }()
				s.server.ServeHTTP(w, r)
			}()
		}
		s.ran(2)
	}},
	{"requests that overlap are each charged once", fakeTime, func(s *scene) {
		s.Handler = func(*Exchange) { time.Sleep(time.Duration(s.served.Load()%7) * time.Millisecond) }
		p := s.limiter.Policy(byIP(core.PerMinute(300)))
		s.stack(p, p)
		s.equal("statuses", s.atOnce(310, hello), map[int]int{200: 300, 429: 10})
	}},
}
