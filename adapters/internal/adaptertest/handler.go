package adaptertest

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

// checking has the handler apply p, and answer 204 if it may go on.
func (s *scene) checking(p *core.Policy, call func(*http.Request) core.Call) {
	s.Handler = func(x *Exchange) {
		if ticket, ok := x.Check(p, call(x.R)); ok {
			defer ticket.Done()
			x.W.WriteHeader(http.StatusNoContent)
		}
	}
	s.stack()
}

// handlerRows are about Check and Usage.
var handlerRows = []row{
	{"Check limits by account and address in one decision", anyTime, func(s *scene) {
		s.checking(s.limiter.Policy(core.By("account", keyfunc.Given(), core.PerMinute(1)), byIP(core.PerMinute(2))),
			func(r *http.Request) core.Call { return core.Call{Key: r.FormValue("account")} })
		s.send("POST /api/login?account=ann").is(204, limitHeader, "1", remainingHeader, "0")
		s.send("POST /api/login?account=ann").isProblem(429, limitHeader, "1")
		s.send("POST /api/login?account=bob").is(204)
		s.send("POST /api/login?account=cy").isProblem(429, limitHeader, "2")
	}},
	{"Check knows the parameters, and frees its slot", anyTime, func(s *scene) {
		s.checking(s.limiter.Policy(core.By("id", keyfunc.Param("id"), core.PerMinute(1)), core.Global("slots", core.Concurrent(1))),
			func(*http.Request) core.Call { return core.Call{} })
		s.expect([]int{204, 429}, "GET /api/users/bob")
		s.send("GET /api/users/%62ob").is(429)
		s.send("GET /api/users/ann").is(204)
	}},
	{"Check stops the handler after a refusal handler", anyTime, func(s *scene) {
		s.OnRefusal = func(w http.ResponseWriter, _ int, _ core.Decision) { w.WriteHeader(http.StatusTeapot) }
		p := s.limiter.Policy(byIP(core.PerMinute(0)))
		s.Handler = func(x *Exchange) {
			_, ok := x.Check(p, core.Call{})
			s.equal("ok", ok, false)
		}
		s.stack()
		s.equal("body", s.send(hello).is(418).body, "")
	}},
	{"Check refuses a wait that could never end", anyTime, func(s *scene) {
		s.checking(s.limiter.Policy(byIP(core.PerMinute(5))), func(*http.Request) core.Call { return core.Call{Cost: 6, Wait: true} })
		s.send(hello).isProblem(429, retryAfter, "")
	}},
	{"Check logs a bad call", fakeTime, func(s *scene) {
		var log strings.Builder
		p := core.New(core.WithLogger(slog.New(slog.NewTextHandler(&log, nil)))).Policy(byIP(core.PerMinute(5)))
		s.checking(p, func(*http.Request) core.Call { return core.Call{Keys: map[string]string{"typo": "x"}} })
		s.send(hello).isProblem(500)
		s.equal("the log names the rule", strings.Contains(log.String(), "typo"), true)
	}},
	{"Usage lists the customer's own plan, and charges nothing", anyTime, func(s *scene) {
		rule := core.By("api", keyfunc.User(UserKey), core.PerMinute(1))
		rule.Plan = keyfunc.Header("X-Plan")
		rule.Plans = map[string][]core.Limit{"pro": {core.PerMinute(10), core.FixedWindow(500, time.Hour)}}
		p := s.limiter.Policy(rule)
		s.Handler = func(x *Exchange) {
			standings, err := x.Usage(p)
			s.equal("error", err, nil)
			for _, st := range standings {
				fmt.Fprintf(x.W, "%d/%d ", st.Remaining, st.Limit.Capacity())
			}
		}
		s.stack(p)
		s.equal("usage", s.send(hello, "X-User", "ann", "X-Plan", "pro").body, "9/10 499/500 ")
		s.equal("usage", s.send(hello, "X-User", "ann", "X-Plan", "pro").body, "8/10 498/500 ")
	}},
}
