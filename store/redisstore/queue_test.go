package redisstore_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
)

// The stated limits.
const (
	queueLimit  = 65536
	batchLimit  = 256
	flightLimit = 8
)

// jammed returns a store with every flight taken, until release is called.
func jammed(t *testing.T) (s *redisstore.Store, admin *redis.Client, release func()) {
	server := redistest.Start(t)
	tp := new(tap)
	s = redisstore.New(closeAtEnd(t, redis.NewClient(&redis.Options{Addr: server.Addr, Dialer: tp.dial})), "shop")
	must(t, s.Ping(t.Context()))
	tp.gate.Lock()
	var callers sync.WaitGroup
	for i := range int64(flightLimit) {
		callers.Go(func() { _ = s.ApplyWithin(t.Context(), time.Minute, store.Peek, oneCharge("jam")) })
		within(t, patience, "another call is in flight", func() bool { return tp.writes.Load() > i })
		time.Sleep(10 * time.Millisecond) // after which a call counts as slow
	}
	release = sync.OnceFunc(func() {
		tp.gate.Unlock()
		callers.Wait()
	})
	t.Cleanup(release)
	return s, server.Client(), release
}

func queued(t *testing.T, s *redisstore.Store, n int) {
	t.Helper()
	within(t, patience, strconv.Itoa(n)+" callers are queued", func() bool { return s.Report(t.Context()).QueueDepth == n })
}

func TestQueueIsBounded(t *testing.T) {
	s, _, release := jammed(t)
	const extra = 100
	var answered, turnedAway atomic.Int64
	var callers sync.WaitGroup
	for range queueLimit + extra {
		callers.Go(func() {
			if err := s.ApplyWithin(context.Background(), time.Minute, store.Take, oneCharge("ann")); err == nil {
				answered.Add(1)
			} else if errors.Is(err, store.ErrBacklog) {
				turnedAway.Add(1)
			}
		})
	}
	within(t, patience, "the excess is turned away", func() bool { return turnedAway.Load() == extra })
	queued(t, s, queueLimit)
	if !s.Healthy() {
		t.Error("a backlog counts as an outage")
	}
	release()
	callers.Wait()

	r := s.Report(t.Context())
	if answered.Load() != queueLimit || r.Errors != 0 || !r.Servers[0].Up {
		t.Errorf("%d were answered, want %d; report: %+v", answered.Load(), queueLimit, r)
	}
	sizes := r.BatchSize
	if last := len(sizes.Bounds) - 1; sizes.Bounds[last] != batchLimit || sizes.Counts[last] != sizes.Count {
		t.Errorf("a batch had more than %d charges: %+v", batchLimit, sizes)
	}
}

func TestCancelledCallerLeavesAtOnceAndIsNotSent(t *testing.T) {
	t.Parallel()
	s, admin, release := jammed(t)
	ctx, cancel := context.WithCancel(t.Context())
	var leaving, staying sync.WaitGroup
	leaving.Go(func() {
		together(20, func(key string) {
			if err := s.ApplyWithin(ctx, time.Minute, store.Take, oneCharge(key)); !errors.Is(err, context.Canceled) {
				t.Errorf("%s: %v", key, err)
			}
		})
	})
	staying.Go(func() {
		if err := s.ApplyWithin(t.Context(), time.Minute, store.Take, oneCharge("patient")); err != nil {
			t.Error(err)
		}
	})
	queued(t, s, 21)
	cancel()
	leaving.Wait()
	queued(t, s, 1)
	release()
	staying.Wait()
	if keys := keysLike(t, admin, "*:api:*"); len(keys) != 1 || !s.Healthy() {
		t.Errorf("Redis holds %v, want the patient caller's counter only; healthy: %v", keys, s.Healthy())
	}
}

func TestCallerThatTimedOutInTheQueueIsNotSent(t *testing.T) {
	t.Parallel()
	s, admin, release := jammed(t)
	if s.ApplyWithin(t.Context(), 50*time.Millisecond, store.Take, oneCharge("ann")) == nil {
		t.Error("got an answer through a jam")
	}
	release()
	queued(t, s, 0)
	must(t, s.ApplyWithin(t.Context(), patience, store.Peek, oneCharge("ann")))
	if keys := keysLike(t, admin, "*:api:*"); len(keys) != 0 {
		t.Errorf("Redis holds %v", keys)
	}
}

func TestFloodOfRefusedClientsBarelyReachesRedis(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	for name, rule := range map[string]core.Rule{
		"window": {Limits: []core.Limit{core.PerHour(2)}},
		"log":    {Limits: []core.Limit{core.SlidingLog(2, time.Hour)}},
		"fixed":  {Limits: []core.Limit{core.FixedWindow(2, time.Hour)}},
		"token":  {Limits: []core.Limit{core.TokenBucket(1, time.Hour, 2)}},
		"leaky":  {Limits: []core.Limit{core.LeakyBucket(1, time.Hour, 0)}},
		"ban":    {Limits: []core.Limit{core.PerHour(2)}, Ban: time.Hour},
	} {
		lim := limiterOn(t, server.Client())
		rule.Name, rule.Key = name, keyfunc.Given()
		p := lim.Policy(rule, core.Global("all", core.PerHour(1000)))
		const clients, each = 10, 2000
		var passed atomic.Int64
		together(clients, func(key string) {
			for range each {
				if allow(t, p, key).Allowed {
					passed.Add(1)
				}
			}
		})
		reached := lim.StoreReport(t.Context()).BatchSize.Sum
		if want := clients * rule.Limits[0].Capacity(); int(passed.Load()) != want || reached > clients*each/100 {
			t.Errorf("%s: %d passed, want %d; %v of %d reached Redis, want under 1%%", name, passed.Load(), want, reached, clients*each)
		}
	}
}
