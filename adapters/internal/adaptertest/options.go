package adaptertest

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/weir/weir/core"
)

var optionRows = []row{
	{"IETF fields", fakeTime, func(s *scene) {
		s.IETF = true
		s.limit(byIP(core.PerMinute(2)))
		s.send(hello).is(200, "RateLimit-Policy", `"ip";q=2;w=60`, "RateLimit", `"ip";r=1;t=60`, limitHeader, "2")
		time.Sleep(20 * time.Second)
		s.send(hello)
		s.send(hello).is(429, "RateLimit", `"ip";r=0;t=40`, retryAfter, "40")
	}},
	{"IETF fields alone, for a bucket with an odd name", fakeTime, func(s *scene) {
		s.IETF, s.NoHeaders = true, true
		s.limit(core.Global(`a"é\`, core.TokenBucket(10, time.Second, 50)))
		s.send(hello).is(200, "RateLimit-Policy", `"a%22%C3%A9%5C";q=50;w=5`, limitHeader, "")
	}},
	{"IETF t is the time until a bucket's next token", fakeTime, func(s *scene) {
		s.IETF = true
		s.limit(byIP(core.TokenBucket(1, time.Second, 60)))
		for left := 59; left >= 0; left-- {
			s.send(hello).is(200, "RateLimit", fmt.Sprintf(`"ip";r=%d;t=1`, left))
		}
		s.send(hello).is(429, "RateLimit", `"ip";r=0;t=1`)
	}},
	{"IETF t counts down between tokens, and to a fixed window's end", fakeTime, func(s *scene) {
		s.IETF = true
		for name, limit := range map[string]core.Limit{"bucket": core.TokenBucket(3, 30*time.Second, 5), "fixed": core.FixedWindow(5, 10*time.Second)} {
			s.limit(core.Global(name, limit))
			s.send(hello).is(200, "RateLimit", `"`+name+`";r=4;t=10`)
			time.Sleep(3 * time.Second)
			s.send(hello).is(200, "RateLimit", `"`+name+`";r=3;t=7`)
		}
	}},
	{"IETF fields promise no quota under a limit of 0", anyTime, func(s *scene) {
		s.IETF = true
		s.limit(byIP(core.PerMinute(0)))
		s.send(hello).is(429, "RateLimit", `"ip";r=0`)
	}},
	{"each of a rule's limits has its own IETF name, and the tightest comes first", fakeTime, func(s *scene) {
		s.IETF = true
		s.limit(byIP(core.PerSecond(2), core.PerMinute(3)))
		s.send(hello).is(200, "RateLimit-Policy", `"ip";q=2;w=1, "ip/2";q=3;w=60`, "RateLimit", `"ip";r=1;t=1, "ip/2";r=2;t=60`)
		s.send(hello)
		time.Sleep(time.Second)
		s.send(hello).is(200, "RateLimit-Policy", `"ip/2";q=3;w=60, "ip";q=2;w=1`)
		s.send(hello).is(429, "RateLimit", `"ip/2";r=0;t=59, "ip";r=1;t=1`)
	}},
	{"IETF fields for Concurrent", fakeTime, func(s *scene) {
		s.IETF = true
		s.limit(byIP(core.Concurrent(2)))
		s.send(hello).is(200, "RateLimit-Policy", `"ip";q=2;qu="concurrent-requests"`)
	}},
	{"no headers", fakeTime, func(s *scene) {
		s.NoHeaders = true
		s.limit(byIP(core.PerMinute(1)))
		s.send(hello).is(200, limitHeader, "", remainingHeader, "", resetHeader, "")
		s.send(hello).isProblem(429, limitHeader, "", retryAfter, "60")
	}},
	{"jitter only adds", fakeTime, func(s *scene) {
		s.Jitter = 5 * time.Second
		s.limit(byIP(core.PerMinute(1)))
		s.send(hello)
		seen := map[int]bool{}
		for range 100 {
			n, _ := strconv.Atoi(s.send(hello).header.Get(retryAfter))
			if seen[n] = true; n < 60 || n > 65 {
				s.Fatalf("Retry-After is %d, want 60 to 65", n)
			}
		}
		s.equal("several values", len(seen) > 2, true)
	}},
	{"a refusal handler answers", fakeTime, func(s *scene) {
		s.OnRefusal = func(w http.ResponseWriter, status int, d core.Decision) {
			w.Header().Set("Content-Type", "text/plain")
			w.WriteHeader(http.StatusTeapot)
			fmt.Fprint(w, status, " ", d.Rule, " ", d.RetryAfter)
		}
		s.limit(byIP(core.PerMinute(1)))
		s.send(hello).is(200)
		s.equal("body", s.send(hello).is(418, retryAfter, "60", limitHeader, "1", "Content-Type", "text/plain").body, "429 ip 1m0s")
		s.ran(1)
	}},
	{"a refusal handler writes nothing", anyTime, func(s *scene) {
		s.OnRefusal = func(http.ResponseWriter, int, core.Decision) {}
		s.limit(byIP(core.PerMinute(0)))
		s.send(hello).isProblem(429)
		s.ran(0)
	}},
	{"a refusal handler writes only a body", anyTime, func(s *scene) {
		s.OnRefusal = func(w http.ResponseWriter, _ int, _ core.Decision) { _, _ = io.WriteString(w, "slow down") }
		s.limit(byIP(core.PerMinute(0)))
		s.equal("body", s.send(hello).is(429).body, "slow down")
		s.ran(0)
	}},
	{"the handler reads the decision", anyTime, func(s *scene) {
		s.Handler = func(x *Exchange) {
			d, ok := x.Decision()
			fmt.Fprint(x.W, ok, d.Remaining)
		}
		p := s.limiter.Policy(byIP(core.PerMinute(5)))
		s.stack(p)
		s.equal("without the option", s.send(hello).body, "false 0")
		s.Decision = true
		s.stack(p)
		s.equal("with it", s.send(hello).body, "true 3")
	}},
}
