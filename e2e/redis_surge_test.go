package e2e

import (
	"context"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

const (
	redisCap  = 12 // of each global rule
	redisRoom = 5  // of each customer's limits

	// redisLateness is what a busy machine may add to the timeout. It is well
	// below the five seconds that go-redis would wait.
	redisLateness = 2 * time.Second
)

// A redisSurge is steady load on a fleet. Customers come once each, through the
// middleware, and are charged by every algorithm. Beside them, each algorithm
// has a global cap that is asked for far more than it holds.
type redisSurge struct {
	t     *testing.T
	fleet []*core.Limiter
	stop  func()

	customers atomic.Int64
	admitted  map[string]*atomic.Int64 // by each cap
	held      sync.Map                 // of the caps' tickets, which would be released if collected
}

func redisCaps() map[string]core.Limit {
	caps := redisLimits(redisCap)
	caps["leaky"] = core.LeakyBucket(1, time.Hour, 0) // so that nobody waits
	return caps
}

// redisStartSurge returns once every cap is used up.
func redisStartSurge(t *testing.T, fleet []*core.Limiter) *redisSurge {
	s := &redisSurge{t: t, fleet: fleet, admitted: map[string]*atomic.Int64{}}
	for name := range redisCaps() {
		s.admitted[name] = new(atomic.Int64)
	}
	var stopped atomic.Bool
	var running sync.WaitGroup
	s.stop = func() {
		stopped.Store(true)
		running.Wait()
	}
	t.Cleanup(s.stop)
	repeat := func(request func()) {
		running.Go(func() {
			for ; !stopped.Load(); time.Sleep(25 * time.Millisecond) {
				start := time.Now()
				if request(); time.Since(start) > redisTimeout+redisLateness {
					t.Errorf("a request took %v", time.Since(start))
				}
			}
		})
	}
	for _, lim := range fleet {
		p := lim.Policy(core.By("customer", keyfunc.Header("Customer"), slices.Collect(maps.Values(redisLimits(redisRoom)))...))
		shop := httplimit.New(p)(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		for range 3 {
			repeat(func() { s.visit(shop) })
		}
		for name, limit := range redisCaps() {
			p := lim.Policy(core.Global(name, limit))
			repeat(func() { s.press(p, name) })
		}
	}
	for name, limit := range redisCaps() {
		redisWithin(t, redisPatience, "the caps are used up", func() bool { return int(s.admitted[name].Load()) >= limit.Capacity() })
		for _, lim := range fleet {
			_, err := lim.Lookup(t.Context(), name, "", "")
			redisMust(t, err)
		}
	}
	return s
}

func (s *redisSurge) visit(shop http.Handler) {
	// Without a deadline, a customer who is charged twice would queue for an hour.
	ctx, cancel := context.WithTimeout(context.Background(), redisPatience)
	defer cancel()
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
	r.Header.Set("Customer", "c"+strconv.FormatInt(s.customers.Add(1), 10))
	if shop.ServeHTTP(w, r); w.Code != http.StatusOK {
		s.t.Errorf("a new customer got %d: %s", w.Code, w.Body)
	}
}

// press never releases a slot that it gets.
func (s *redisSurge) press(p *core.Policy, name string) {
	if ticket, err := p.Acquire(context.Background(), core.Call{}); err != nil {
		s.t.Errorf("%s: %v", name, err)
	} else if ticket.Allowed {
		s.admitted[name].Add(1)
		s.held.Store(ticket, nil)
	}
}

// goOn lets so many more customers come.
func (s *redisSurge) goOn(customers int64) {
	s.t.Helper()
	goal := s.customers.Load() + customers
	redisWithin(s.t, redisPatience, "customers are served", func() bool { return s.customers.Load() >= goal })
}

// suffer goes on until every instance has decided without Redis, and a second longer.
func (s *redisSurge) suffer() {
	s.t.Helper()
	for _, lim := range s.fleet {
		redisWithin(s.t, redisPatience, "the fault is felt", func() bool { return lim.Stats().DegradedTime > 0 })
	}
	time.Sleep(time.Second)
	s.goOn(100)
}

// recovers wants every instance to count every key in Redis, five seconds from now at most.
func (s *redisSurge) recovers() {
	s.t.Helper()
	start := time.Now()
	redisWithin(s.t, redisRecovery, "shared counting is back", func() bool {
		return !slices.ContainsFunc(s.fleet, func(lim *core.Limiter) bool {
			for i := range 64 { // enough to meet every node
				if list, err := lim.Lookup(s.t.Context(), "customer", strconv.Itoa(i), ""); err != nil || list[0].Degraded {
					return true
				}
			}
			return lim.Stats().Degraded
		})
	})
	s.t.Logf("shared counting was back after %v", time.Since(start).Round(time.Millisecond))
}

// check ends the surge, and holds it to the bounds in docs/redis.md: no cap admits
// more, but for slots, and every customer is counted once.
func (s *redisSurge) check(losses int, auditor *core.Limiter) {
	s.t.Helper()
	s.goOn(100)
	s.stop()
	for _, lim := range s.fleet {
		redisWithin(s.t, redisRecovery, "all is paid", func() bool { return lim.Stats().Owed == 0 })
	}
	for name, limit := range redisCaps() {
		n := limit.Capacity()
		bound := n // every instance has seen it spent
		if name == "concurrent" {
			bound = (1+losses)*n + redisInstances*((n+redisInstances-1)/redisInstances)
		}
		if got := int(s.admitted[name].Load()); got > bound {
			s.t.Errorf("%v admitted %d, want at most %d", limit, got, bound)
		}
	}

	auditor.Policy(core.By("customer", keyfunc.Given(), slices.Collect(maps.Values(redisLimits(redisRoom)))...))
	counted := 0
	for i := range s.customers.Load() {
		list, err := auditor.Lookup(s.t.Context(), "customer", "c"+strconv.FormatInt(i+1, 10), "")
		redisMust(s.t, err)
		for _, standing := range list {
			if used := redisRoom - standing.Remaining; used > 1 || standing.Degraded {
				s.t.Fatalf("customer %d came once, and stands at %+v", i+1, standing)
			} else if standing.Limit == core.PerHour(redisRoom) {
				counted += used
			}
		}
	}
	if all := int(s.customers.Load()); counted != all {
		s.t.Errorf("Redis has counted %d of %d customers", counted, all)
	}
}
