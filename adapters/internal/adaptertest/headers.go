package adaptertest

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

func byIP(limits ...core.Limit) core.Rule { return core.By("ip", keyfunc.IP(), limits...) }

var headerRows = []row{
	{"remaining counts down to a refusal", anyTime, func(s *scene) {
		s.limit(byIP(core.PerMinute(3)))
		for _, left := range []string{"2", "1", "0"} {
			s.send(hello).is(200, limitHeader, "3", remainingHeader, left, retryAfter, "")
		}
		s.send(hello).isProblem(429, limitHeader, "3", remainingHeader, "0")
		s.send(hello, "From", "198.51.100.1").is(200)
		s.ran(4)
	}},
	{"only the router's limiter covers other routes", anyTime, func(s *scene) {
		s.limit(byIP(core.PerMinute(0)))
		s.send("GET /other").is(map[Place]int{OnRouter: 429, OnGroup: 200, OnRoute: 200}[s.Place])
	}},
	{"Retry-After is true and rounded up", fakeTime, func(s *scene) {
		s.limit(byIP(core.PerMinute(1)))
		s.send(hello).is(200)
		time.Sleep(20 * time.Second)
		s.send(hello).is(429, retryAfter, "40")
		time.Sleep(30 * time.Second)
		s.send(hello).is(429, retryAfter, "10")
		time.Sleep(9999 * time.Millisecond)
		s.send(hello).is(429, retryAfter, "1")
		time.Sleep(time.Millisecond)
		s.send(hello).is(200)
	}},
	{"the allowance is whole at the reset", fakeTime, func(s *scene) {
		s.limit(byIP(core.PerMinute(2)))
		s.send(hello)
		time.Sleep(1500 * time.Millisecond)
		reset := time.Now().Unix() + 61
		s.send(hello).is(200, resetHeader, strconv.FormatInt(reset, 10))
		time.Sleep(time.Until(time.Unix(reset, 0)))
		s.expect([]int{200, 200, 429}, hello)
	}},
	{"a limit of 0 has no Retry-After", anyTime, func(s *scene) {
		s.limit(byIP(core.TokenBucket(0, time.Second, 0)))
		s.send(hello).isProblem(429, retryAfter, "", limitHeader, "0")
	}},
	{"long figures stay apart", fakeTime, func(s *scene) {
		s.Handler = func(x *Exchange) { x.W.Header().Add(limitHeader, "upstream") }
		s.limit(byIP(core.FixedWindow(math.MaxInt32, time.Hour)))
		s.send(hello).is(200, limitHeader, "2147483647 | upstream", remainingHeader, "2147483646")
	}},
	{"forwarding headers make no new key", anyTime, func(s *scene) {
		s.limit(byIP(core.PerMinute(1)))
		for i, status := range []int{200, 429, 429} {
			forged := fmt.Sprint("203.0.113.", i)
			s.send(hello, "X-Forwarded-For", forged, "X-Real-IP", forged).is(status)
		}
	}},
	{"a refused client does not drain the global rule", anyTime, func(s *scene) {
		s.limit(byIP(core.PerMinute(2)), core.Global("all", core.PerMinute(10)))
		s.equal("statuses", s.atOnce(50, hello), map[int]int{200: 2, 429: 48})
		for i := range 8 {
			s.send(hello, "From", fmt.Sprint("198.51.100.", i)).is(200)
		}
		s.send(hello, "From", "198.51.100.99").is(429, limitHeader, "10")
	}},
	{"stacked, the tighter last", anyTime, func(s *scene) { stacked(s, 100, 3) }},
	{"stacked, the tighter first", anyTime, func(s *scene) { stacked(s, 3, 100) }},
	{"stacked, a refusal wins", fakeTime, func(s *scene) {
		costly := core.Global("costly", core.PerMinute(100))
		costly.Cost = func(keyfunc.Request) int { return 60 }
		s.stack(s.limiter.Policy(byIP(core.PerMinute(3))), s.limiter.Policy(costly))
		s.send(hello).is(200, limitHeader, "3")
		s.send(hello).is(429, limitHeader, "100", remainingHeader, "40")
	}},
	{"a hidden rule and its key are never shown", anyTime, func(s *scene) {
		s.IETF = true
		hidden := core.Rule{Name: "secret", Key: keyfunc.Header("X-Key"), Limits: []core.Limit{core.PerMinute(1)}, Hidden: true}
		s.stack(s.limiter.Policy(byIP(core.PerMinute(50))), s.limiter.Policy(hidden))
		s.send(hello, "X-Key", "secret").is(200, limitHeader, "50")
		r := s.send(hello, "X-Key", "secret").isProblem(429, limitHeader, "", "RateLimit", "")
		if all := fmt.Sprint(r.header, r.body); strings.Contains(all, "secret") || r.header.Get(retryAfter) == "" {
			s.Errorf("want Retry-After and no secret in %s", all)
		}
	}},
	{"an exempt request has no headers", anyTime, func(s *scene) {
		s.stack(s.limiter.Policy(byIP(core.PerMinute(0))).Except(match.Path("/api/hello")))
		s.send(hello).is(200, limitHeader, "")
		s.send("POST /api/login").is(429)
	}},
}

func stacked(s *scene, outer, inner int) {
	s.IETF = true
	policy := func(n int) *core.Policy { return s.limiter.Policy(core.Global(fmt.Sprint("n", n), core.PerMinute(n))) }
	s.stack(policy(outer), policy(inner))
	for i, status := range []int{200, 200, 200, 429} {
		policies := `"n3";q=3;w=60, "n100";q=100;w=60`
		if status == 429 && outer == 3 { // the inner one has not been reached
			policies = `"n3";q=3;w=60`
		}
		s.send(hello).is(status, limitHeader, "3", remainingHeader, strconv.Itoa(max(2-i, 0)), "RateLimit-Policy", policies)
	}
}
