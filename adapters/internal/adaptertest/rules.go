package adaptertest

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store"
)

func costFromHeader(r keyfunc.Request) int {
	n, _ := strconv.Atoi(r.HTTP().Header.Get("X-Cost"))
	return n
}

type deadStore struct{ store.Store }

func (deadStore) Apply(context.Context, store.Op, []store.Charge) error { return errors.New("down") }

var ruleRows = []row{
	{"plans", anyTime, func(s *scene) {
		rule := core.By("api", keyfunc.User(UserKey), core.PerMinute(1))
		rule.Plan = keyfunc.Header("X-Plan")
		rule.Plans = map[string][]core.Limit{"pro": {core.PerMinute(2)}, "staff": {core.Unlimited()}}
		s.limit(rule)
		s.expect([]int{200, 429}, hello, "X-User", "ann", "X-Plan", "unheard of")
		s.expect([]int{200, 200, 429}, hello, "X-User", "bob", "X-Plan", "pro")
		s.send(hello, "X-User", "ann", "X-Plan", "staff").is(200, limitHeader, "")
	}},
	{"cost", anyTime, func(s *scene) {
		rule := byIP(core.PerMinute(10))
		rule.Cost = costFromHeader
		s.limit(rule)
		s.send(hello, "X-Cost", "20").isProblem(429, retryAfter, "")
		s.send(hello, "X-Cost", "0").is(200, remainingHeader, "10")
		s.send(hello, "X-Cost", "10").is(200, remainingHeader, "0")
		s.send(hello, "X-Cost", "-1").isProblem(500, retryAfter, "", limitHeader, "")
		s.send(hello, "X-Cost", "0").is(429)
		s.ran(2)
	}},
	{"a ban outlasts the window, until Reset", fakeTime, func(s *scene) {
		rule := byIP(core.PerSecond(1))
		rule.Ban = time.Hour
		s.limit(rule)
		s.send(hello).is(200)
		s.send(hello).is(429, retryAfter, "3600")
		time.Sleep(10 * time.Minute)
		s.send(hello).isProblem(429, retryAfter, "3000")
		found, err := s.limiter.Reset(s.Context(), "ip", "192.0.2.1")
		s.equal("Reset", []any{found, err}, []any{true, nil})
		s.send(hello).is(200)
	}},
	{"a dry run changes nothing that a client can see", fakeTime, func(s *scene) {
		s.IETF = true
		s.Handler = func(x *Exchange) {
			time.Sleep(time.Second)
			x.Fail(map[bool]int{true: 502, false: 504}[x.R.Context().Err() == nil])
		}
		s.stack()
		want := s.send(hello)
		refusals := 0
		s.limiter.OnRefusal(func(core.Refusal) { refusals++ })
		s.limit(
			core.Rule{Name: "ban", Key: keyfunc.IP(), Limits: []core.Limit{core.PerMinute(1)}, Ban: time.Hour, DryRun: true},
			core.Rule{Name: "queue", Limits: []core.Limit{core.LeakyBucket(1, time.Minute, 5)}, DryRun: true},
			core.Rule{Name: "breaker", Breaker: &core.Breaker{Timeout: time.Millisecond, MinRequests: 1}, DryRun: true},
		)
		start := time.Now()
		for range 3 {
			s.equal("reply", s.send(hello), want)
		}
		s.equal("time", time.Since(start), 3*time.Second)
		s.equal("reported", refusals > 0, true)
	}},
	{"a leaky bucket paces, and a full queue is refused at once", fakeTime, func(s *scene) {
		var mu sync.Mutex
		var at []time.Duration
		start := time.Now()
		s.Handler = func(*Exchange) {
			mu.Lock()
			defer mu.Unlock()
			at = append(at, time.Since(start))
		}
		s.limit(core.Global("queue", core.LeakyBucket(1, time.Second, 2)))
		s.equal("statuses", s.atOnce(5, hello), map[int]int{200: 3, 429: 2})
		s.equal("turns", at, []time.Duration{0, time.Second, 2 * time.Second})
	}},
	{"a client that leaves the queue is not served", fakeTime, func(s *scene) {
		s.limit(core.Global("queue", core.LeakyBucket(1, time.Minute, 2)))
		s.send(hello).is(200)
		ctx, cancel := context.WithCancel(s.Context())
		go func() { synctest.Wait(); cancel() }()
		s.sendIn(ctx, hello).isProblem(503, retryAfter, "")
		s.ran(1)
	}},
	{"FailClosed", fakeTime, func(s *scene) {
		s.limiter = core.New(quiet, core.WithStore(deadStore{}), core.WithFailure(core.FailClosed))
		defer s.limiter.Close()
		s.limit(byIP(core.PerMinute(5)))
		s.send(hello).isProblem(503, limitHeader, "")
		s.ran(0)
	}},
}
