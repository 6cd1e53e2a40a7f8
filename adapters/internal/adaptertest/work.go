package adaptertest

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

func settling(n int, settle func(core.Outcome) int) core.Rule {
	rule := byIP(core.PerMinute(n))
	rule.Settle = settle
	return rule
}

func breaker(timeout time.Duration) core.Rule {
	return core.Rule{Name: "breaker", Key: keyfunc.Route(), Breaker: &core.Breaker{Timeout: timeout, MinRequests: 2}}
}

// workRows are about requests whose end matters.
var workRows = []row{
	{"only failed logins count", anyTime, func(s *scene) {
		s.Handler = func(x *Exchange) {
			if x.R.Header.Get("X-Password") != "right" {
				x.Fail(401)
			}
		}
		s.limit(settling(2, core.OnlyStatuses(401)))
		s.expect([]int{200, 200, 200}, "POST /api/login", "X-Password", "right")
		s.expect([]int{401, 401, 429}, "POST /api/login")
	}},
	{"cost that may yet come back is a short wait", fakeTime, func(s *scene) {
		s.Handler = func(x *Exchange) {
			if x.R.Header.Get("X-First") != "" {
				s.send(hello).isProblem(429, retryAfter, "1")
			}
		}
		s.limit(settling(1, core.OnlyStatuses(401)))
		s.send(hello, "X-First", "yes").is(200)
		s.send(hello).is(200)
	}},
	{"the status of a HEAD request counts", anyTime, func(s *scene) {
		s.Handler = func(x *Exchange) { x.W.WriteHeader(401) }
		s.limit(settling(1, core.OnlyStatuses(401)))
		s.expect([]int{401, 429}, "HEAD /api/users/1")
	}},
	{"50 parallel guesses run 5", anyTime, func(s *scene) {
		s.Handler = func(x *Exchange) { time.Sleep(5 * time.Millisecond); x.Fail(401) }
		s.limit(settling(5, core.OnlyStatuses(401)))
		s.equal("statuses", s.atOnce(50, "POST /api/login"), map[int]int{401: 5, 429: 45})
		s.ran(5)
	}},
	{"the handler reports its cost", anyTime, func(s *scene) {
		s.Handler = func(x *Exchange) { core.Report(x.Ctx, 40) }
		s.limit(settling(100, core.Reported))
		s.send(hello).is(200, remainingHeader, "99")
		s.send(hello).is(200, remainingHeader, "59")
	}},
	{"Settle sees the request", anyTime, func(s *scene) {
		var got []any
		s.limit(settling(5, func(o core.Outcome) int {
			got = []any{o.Status, o.Request.Route(), o.Request.Param("id"), o.Request.Value(UserKey)}
			return o.Cost
		}))
		s.send("GET /api/users/7", "X-User", "ann")
		s.equal("outcome", got, []any{200, s.framework.UserRoute, "7", "ann"})
	}},
	{"a panic goes on, settles as 500 and frees its slot", anyTime, func(s *scene) {
		s.Handler = func(*Exchange) { panic("boom") }
		s.limit(settling(1, core.RefundServerErrors), core.Global("slots", core.Concurrent(1)))
		for range 2 {
			func() {
				defer func() { s.equal("panic", recover(), "boom") }()
				s.send(hello)
			}()
		}
	}},
	{"a client that left gets no refund, and frees its slot", anyTime, func(s *scene) {
		ctx, cancel := context.WithCancel(s.Context())
		s.Handler = func(*Exchange) { cancel() }
		s.limit(settling(1, core.OnlyStatuses(401)), core.Global("slots", core.Concurrent(1)))
		s.sendIn(ctx, hello)
		s.send(hello).is(429)
		s.send(hello, "From", "198.51.100.1").is(200)
	}},
	{"a slot is held while the handler runs", anyTime, func(s *scene) {
		s.Handler = func(x *Exchange) {
			if x.R.Header.Get("X-First") != "" {
				s.send("POST /api/login", "X-User", "ann").isProblem(429, retryAfter, "1")
				s.send("POST /api/login", "X-User", "bob").is(200)
			}
		}
		s.limit(core.By("click", keyfunc.Join(keyfunc.User(UserKey), keyfunc.Route()), core.Concurrent(1)))
		s.expect([]int{200, 200}, "POST /api/login", "X-User", "ann", "X-First", "yes")
		s.ran(4)
	}},
	{"a breaker opens, and closes after a trial", fakeTime, func(s *scene) {
		s.Handler = func(x *Exchange) { x.Fail(502) }
		s.limit(breaker(time.Second))
		s.expect([]int{502, 502}, hello)
		s.send(hello).isProblem(503, retryAfter, "5", limitHeader, "")
		s.Handler = nil
		s.send("POST /api/login").is(200)
		time.Sleep(5 * time.Second)
		s.expect([]int{200, 200}, hello)
	}},
	{"a timeout with nothing written is 503", fakeTime, func(s *scene) {
		s.Handler = func(x *Exchange) {
			x.W.Header().Set("Content-Length", "9999")
			<-x.R.Context().Done()
		}
		s.limit(breaker(time.Second))
		start := time.Now()
		for range 3 {
			s.send(hello).isProblem(503, "Content-Length", "")
		}
		s.equal("time", time.Since(start), 2*time.Second)
		s.ran(2)
	}},
	{"a timeout leaves a response that has begun", fakeTime, func(s *scene) {
		s.Handler = func(x *Exchange) {
			if x.W.(http.Flusher).Flush(); x.R.Header.Get("X-Body") != "" {
				_, _ = io.WriteString(x.W, "part")
			}
			<-x.R.Context().Done()
		}
		s.limit(breaker(time.Second))
		s.equal("body", s.send(hello).is(200).body, "")
		s.equal("body", s.send(hello, "X-Body", "yes").is(200).body, "part")
	}},
	{"weir's own 503 does not open a breaker further out", fakeTime, func(s *scene) {
		closed := core.New(quiet, core.WithStore(deadStore{}), core.WithFailure(core.FailClosed))
		defer closed.Close()
		s.stack(s.limiter.Policy(breaker(0)), closed.Policy(byIP(core.PerMinute(5))))
		for range 5 {
			s.send(hello).isProblem(503, retryAfter, "")
		}
	}},
}
