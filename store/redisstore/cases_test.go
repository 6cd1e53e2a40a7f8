package redisstore_test

import (
	"bytes"
	"context"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
)

func TestNamespacesShareNothing(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	rule := core.Rule{Name: "api", Key: keyfunc.Given(), Limits: []core.Limit{core.PerHour(2)}, Ban: time.Hour}
	var limiters []*core.Limiter
	for _, namespace := range []string{"shop", "shop:weir1", "{shop}", "%7Bshop%7D", "shop*"} {
		lim := limiterOn(t, client, core.WithStore(redisstore.New(client, namespace)))
		if n := passes(t, lim.Policy(rule), "ann", 4); n != 2 || len(lim.Overrides()) != 0 || lim.Stats().Instances != 1 {
			t.Errorf("%s: %d passed; overrides %v; %d instances", namespace, n, lim.Overrides(), lim.Stats().Instances)
		}
		must(t, lim.Override(t.Context(), core.Override{Rule: "api", AllKeys: true, Limits: []core.Limit{core.PerHour(1)}}))
		limiters = append(limiters, lim)
	}
	for i, lim := range limiters {
		if found, err := lim.Reset(t.Context(), "api", "ann"); !found || err != nil {
			t.Errorf("Reset in namespace %d: %v, %v", i, found, err)
		}
	}
}

// An instance's clock cannot matter, since nothing that it sends depends on it.
func TestNoTimeIsSent(t *testing.T) {
	t.Parallel()
	var tp tap
	client := closeAtEnd(t, redis.NewClient(&redis.Options{Addr: redistest.Start(t).Addr, Dialer: tp.dial}))
	sent := func() []byte {
		p := perKey(limiterOn(t, client), append(everyLimit(5)[:4], core.LeakyBucket(1, time.Hour, 0))...)
		allow(t, p, "warm")
		allow(t, p, "ann")
		// The names of the session's keys are random, and the last argument numbers the call.
		sent := regexp.MustCompile(`\$\d+\r\n.*}:@.*\r\n`).ReplaceAll(*tp.last.Load(), nil)
		return sent[:bytes.LastIndex(sent, []byte("$19\r\n"))]
	}
	first := sent()
	time.Sleep(1100 * time.Millisecond)
	if second := sent(); !bytes.Equal(first, second) {
		t.Errorf("the same decision was sent as\n%q and as\n%q", first, second)
	}
}

func TestSpansUnderAMillisecond(t *testing.T) {
	t.Parallel()
	s := redisstore.New(redistest.Start(t).Client(), "shop")
	const span = 500 * time.Microsecond
	for _, limit := range []store.Limit{
		store.SlidingWindow(1, span), store.SlidingLog(2, span), store.FixedWindow(1, span),
		store.TokenBucket(1_000_000, time.Second, 1), store.LeakyBucket(1, span, 0), store.FixedWindow(1, time.Microsecond),
	} {
		for range 10 {
			charges := []store.Charge{{Rule: "api", Key: "ann", Limit: limit, Cost: 1}}
			if err := s.ApplyWithin(t.Context(), patience, store.Take, charges); err != nil || !charges[0].Taken {
				t.Fatalf("%v: %+v, %v", limit, charges[0].Result, err)
			}
			time.Sleep(2 * span)
		}
	}
}

func TestKeysAreHiddenAndExpire(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	s := redisstore.New(client, "shop", redisstore.WithLease(time.Second))
	lim := limiterOn(t, client, core.WithStore(s))
	p := lim.Policy(core.Rule{Name: "api", Key: keyfunc.Given(), Ban: time.Second, Limits: []core.Limit{
		core.PerSecond(2), core.SlidingLog(2, time.Second), core.FixedWindow(2, time.Second),
		core.TokenBucket(2, time.Second, 2), core.Concurrent(2),
	}})
	together(1000, func(key string) {
		for range 3 {
			if _, err := p.Acquire(context.Background(), core.Call{Key: "{secret}" + key}); err != nil {
				t.Error(err)
			}
		}
	})
	must(t, lim.Close()) // with its slots held
	keys := keysLike(t, client, "*")
	if len(keys) == 0 || strings.Contains(strings.Join(keys, " "), "secret") {
		t.Errorf("Redis holds %q", keys)
	}
	within(t, patience, "every counter is gone", func() bool { return len(counters(t, client)) == 0 })
	for _, key := range keysLike(t, client, "*") {
		if client.TTL(t.Context(), key).Val() == -1 {
			t.Errorf("%s never expires", key)
		}
	}
}

// A busy record keeps its TTL from one write to the next, which must never make it short.
func TestARecordOutlivesItsCountersByLittle(t *testing.T) {
	t.Parallel()
	client, ctx := redistest.Start(t).Client(), t.Context()
	s := redisstore.New(client, "shop")
	const window = time.Minute
	for _, limits := range [][]store.Limit{
		{store.SlidingWindow(1000, window)}, {store.FixedWindow(1000, window)}, {store.TokenBucket(1000, window, 1000)},
		{store.FixedWindow(1000, window), store.SlidingWindow(1000, window)},
	} {
		must(t, client.FlushAll(ctx).Err())
		for range 40 {
			var charges []store.Charge
			for _, limit := range limits {
				charges = append(charges, store.Charge{Rule: "api", Key: "ann", Limit: limit, Cost: 20})
			}
			must(t, s.Apply(patient(t), store.Take, charges))
			last := charges[len(charges)-1]
			whole := time.UnixMicro(last.Receipt).Add(last.ResetAfter).Truncate(time.Millisecond)
			ttl := client.PTTL(ctx, counters(t, client)[0]).Val()
			end := time.Now().Add(ttl + time.Millisecond)
			if end.Before(whole) || end.After(whole.Add(lateness)) {
				t.Fatalf("%v: whole at %v, and the record ends at %v", limits, whole, end)
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}

func TestClosedLimitersLeaveNothing(t *testing.T) {
	server := redistest.Start(t)
	client := closeAtEnd(t, redis.NewClient(&redis.Options{Addr: server.Addr, PoolSize: 2}))
	goroutines := runtime.NumGoroutine()
	for range 1000 {
		lim := limiterOn(t, client)
		ticket, err := perKey(lim, core.Concurrent(1)).Acquire(t.Context(), core.Call{Key: "ann"})
		must(t, err)
		ticket.Done()
		must(t, lim.Close())
	}
	within(t, patience, "the goroutines end", func() bool { return runtime.NumGoroutine() <= goroutines })
	within(t, patience, "only the client's own pool is connected", func() bool {
		list, err := client.ClientList(t.Context()).Result()
		return err == nil && strings.Count(list, "\n") <= 2
	})
}
