package redisstore_test

import (
	"context"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/redisserver"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
)

// In these tests Redis is healthy, so no call may fail.

func charge(rule, key string, n int) store.Charge {
	return store.Charge{Rule: rule, Key: key, Limit: store.SlidingWindow(n, time.Hour), Cost: 1, Shared: key == ""}
}

// takes reports whether all of the charges were taken.
func takes(t *testing.T, s *redisstore.Store, timeout time.Duration, charges ...store.Charge) bool {
	t.Helper()
	err, taken := s.ApplyWithin(context.Background(), timeout, store.Take, charges), true
	for _, ch := range charges {
		if taken = taken && ch.Taken; err == nil {
			err = ch.Err
		}
	}
	if err != nil && !t.Failed() {
		t.Errorf("Take: %v", err)
	}
	return taken
}

func TestAStarvedProcessSeesNoOutage(t *testing.T) {
	s := redisstore.New(redistest.Start(t).Client(), "shop")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var stop atomic.Bool
	var computing sync.WaitGroup
	defer computing.Wait()
	defer stop.Store(true)
	for range 16 {
		computing.Go(func() {
			for !stop.Load() { //nolint:revive // spinning is the point
			}
		})
	}
	together(4, func(key string) {
		for range 2 {
			takes(t, s, usualTimeout, charge("api", key, 10))
		}
	})
}

func TestACrowdSeesNoOutage(t *testing.T) {
	server := redistest.Start(t)
	var stores []*redisstore.Store
	for range 3 {
		stores = append(stores, redisstore.New(server.Client(), "shop"))
	}
	var callers, passed atomic.Int64
	together(35_000, func(string) {
		if takes(t, stores[callers.Add(1)%3], 4*usualTimeout, charge("all", "", 1000)) {
			passed.Add(1)
		}
	})
	if passed.Load() != 1000 {
		t.Errorf("%d passed, want 1000", passed.Load())
	}
}

// A new connection takes five round trips, and the timeout allows for three.
func TestADistantRedisIsNoOutage(t *testing.T) {
	t.Parallel()
	const roundTrip = 200 * time.Millisecond
	addr := redistest.Start(t).Addr
	var passed atomic.Int64
	together(2, func(string) {
		s := redisstore.New(closeAtEnd(t, redis.NewClient(&redis.Options{Addr: addr, Dialer: redistest.Distant(roundTrip)})), "shop")
		var callers sync.WaitGroup
		for range 100 {
			callers.Go(func() {
				if takes(t, s, 3*roundTrip, charge("api", "ann", 10)) {
					passed.Add(1)
				}
			})
			time.Sleep(25 * time.Millisecond)
		}
		callers.Wait()
	})
	if passed.Load() != 10 {
		t.Errorf("%d passed, want 10", passed.Load())
	}
}

func TestTwoStepsOnADistantCluster(t *testing.T) {
	t.Parallel()
	_, connect := topologies["Cluster"](t)
	s := redisstore.New(connect(redis.UniversalOptions{Dialer: redistest.Distant(30 * time.Millisecond)}), "shop")
	const requests = 4000 // in two seconds
	var callers sync.WaitGroup
	start := time.Now()
	for i := range requests {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / 2000)))
		callers.Go(func() { takes(t, s, 2*usualTimeout, charge("api", strconv.Itoa(i), 5), charge("all", "", 1e6)) })
	}
	callers.Wait()
	if n := used(t, s, charge("all", "", 1e6)); n != requests {
		t.Errorf("%d were counted, want %d", n, requests)
	}
}

func used(t *testing.T, s *redisstore.Store, ch store.Charge) int {
	t.Helper()
	charges := []store.Charge{ch}
	must(t, s.Apply(patient(t), store.Peek, charges))
	return charges[0].Used
}

// Under TLS the pool cannot see that the server has closed a connection.
func TestIdleConnectionsThatTheServerClosed(t *testing.T) {
	t.Parallel()
	port, err := redisserver.ReservePort()
	must(t, err)
	t.Cleanup(func() { _ = port.Close() })
	args, trust := loopbackCertificate(t)
	admin := redistest.Start(t, append(args, "--tls-port", strconv.Itoa(port.Number))...).Client()
	for _, retries := range []int{0, -1} {
		client := closeAtEnd(t, redis.NewClient(&redis.Options{Addr: port.Addr(), TLSConfig: trust, PoolSize: 20, MaxRetries: retries}))
		s := redisstore.New(client, "shop"+strconv.Itoa(retries))
		takes(t, s, patience, charge("api", "ann", 1000))
		together(12, func(key string) { client.BLPop(t.Context(), time.Second, key) })
		must(t, admin.ClientKillByFilter(t.Context(), "type", "normal").Err())

		together(160, func(string) { takes(t, s, 2*usualTimeout, charge("api", "ann", 1000)) })
		if n := used(t, s, charge("api", "ann", 1000)); n != 161 {
			t.Errorf("MaxRetries %d: %d were counted, want 161", retries, n)
		}
	}
}

// The client's pool, once its dials keep failing, tries only every second.
func TestInstancesComeBackTogether(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	var stores []*redisstore.Store
	for range 6 {
		s := redisstore.New(closeAtEnd(t, redis.NewClient(&redis.Options{Addr: server.Addr, PoolSize: 8})), "shop")
		join(t, s, store.Member{})
		takes(t, s, 2*usualTimeout, charge("api", "ann", 100))
		stores = append(stores, s)
	}
	server.Kill()
	within(t, patience, "all have noticed", func() bool { return healthy(stores) == 0 })
	time.Sleep(4 * time.Second)
	server.Restart()
	within(t, recoveryTime, "one is back", func() bool { return healthy(stores) > 0 })
	first := time.Now()
	within(t, recoveryTime, "all are back", func() bool { return healthy(stores) == len(stores) })
	t.Logf("the last came back %v after the first", time.Since(first))
	if spread := time.Since(first); spread > 600*time.Millisecond {
		t.Errorf("the last came back %v after the first", spread)
	}
}

func healthy(stores []*redisstore.Store) (n int) {
	for _, s := range stores {
		if s.Healthy() {
			n++
		}
	}
	return n
}
