package redisstore_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
)

// decidesInTime wants a local decision from a policy with the usual timeout.
func decidesInTime(t *testing.T, p *core.Policy, key string) {
	t.Helper()
	start := time.Now()
	if d, took := allow(t, p, key), time.Since(start); !d.Degraded || took > usualTimeout+lateness {
		t.Errorf("after %v: %+v, want a degraded decision after about %v", took, d, usualTimeout)
	}
}

// givesUpConnecting wants an error after a first connection's time, and the next at once.
func givesUpConnecting(t *testing.T, client redis.UniversalClient) {
	t.Helper()
	s := redisstore.New(client, "shop")
	for _, limit := range []time.Duration{2 * connectTime, 0} {
		start := time.Now()
		if err, took := s.ApplyWithin(t.Context(), usualTimeout, store.Take, oneCharge("ann")), time.Since(start); err == nil || took > limit+lateness {
			t.Errorf("after %v: %v, want an error within %v", took, err, limit)
		}
	}
}

func TestTimeoutHoldsWhateverTheOptions(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string]redis.Options{
		"default":           {},
		"context deadlines": {ContextTimeoutEnabled: true},
		"long and stubborn": {ReadTimeout: time.Minute, DialTimeout: time.Minute, PoolTimeout: time.Minute, MaxRetries: 20},
		"no read timeout":   {ReadTimeout: -1},
		"no deadlines":      {ReadTimeout: -2, WriteTimeout: -2},
		"one connection":    {PoolSize: 1, Protocol: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t)
			opts.Addr = server.Addr
			client := closeAtEnd(t, redis.NewClient(&opts))
			lone := perKey(limiterOn(t, client, core.WithTimeout(usualTimeout)), core.PerHour(5))
			crowd := perKey(limiterOn(t, client, core.WithTimeout(usualTimeout)), core.PerHour(5))
			sharing(t, patience, lone, "ann")
			sharing(t, patience, crowd, "ann")

			server.Freeze()
			decidesInTime(t, lone, "ann")
			together(50, func(key string) { decidesInTime(t, crowd, key) })
			server.Thaw()
			sharing(t, recoveryTime, lone, "ann")
			sharing(t, recoveryTime, crowd, "ann")
		})
	}
}

func TestTimeoutHoldsWhileTheUsersCallbackHangs(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	hang := func() { pauseUntilEnd(t, patience) }
	for name, opts := range map[string]redis.Options{
		"credentials": {CredentialsProvider: func() (string, string) { hang(); return "", "" }},
		"OnConnect":   {OnConnect: func(context.Context, *redis.Conn) error { hang(); return nil }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			opts.Addr = server.Addr
			givesUpConnecting(t, closeAtEnd(t, redis.NewClient(&opts)))
		})
	}
}

func pauseUntilEnd(t *testing.T, atMost time.Duration) {
	select {
	case <-t.Context().Done():
	case <-time.After(atMost):
	}
}

// A script that is sent a second time must keep to the timeout too.
func TestTimeoutHoldsAfterNOSCRIPT(t *testing.T) {
	onEachTopology(t, func(t *testing.T, start topology) {
		servers, connect := start(t)
		var tp tap
		p := perKey(limiterOn(t, connect(redis.UniversalOptions{Dialer: tp.dial}), core.WithTimeout(usualTimeout)), core.PerHour(5))
		sharing(t, patience, p, "ann")
		for _, server := range servers {
			must(t, server.Client().ScriptFlush(t.Context()).Err())
		}
		tp.swallowSource.Store(true)
		decidesInTime(t, p, "ann")
	})
}

func TestNobodyWaitsOnceTheBreakerIsOpen(t *testing.T) {
	onEachTopology(t, func(t *testing.T, start topology) {
		servers, connect := start(t)
		p := perKey(limiterOn(t, connect(redis.UniversalOptions{}), core.WithTimeout(usualTimeout)), core.PerHour(5))
		sharing(t, patience, p, "ann")
		for _, server := range servers {
			server.Freeze()
		}
		waited := 0
		for range 200 { // which outlasts several probes
			start := time.Now()
			if decidesInTime(t, p, "ann"); time.Since(start) > usualTimeout*9/10 {
				waited++
			}
			time.Sleep(5 * time.Millisecond)
		}
		if waited > 6 {
			t.Errorf("%d requests waited for the timeout, want about 3", waited)
		}
		for _, server := range servers {
			server.Thaw()
		}
		sharing(t, recoveryTime, p, "ann")
	})
}

func TestHalfDeadConnectionHoldsUpNobodyElse(t *testing.T) {
	t.Parallel()
	var tp tap
	client := closeAtEnd(t, redis.NewClient(&redis.Options{Addr: redistest.Start(t).Addr, Dialer: tp.dial}))
	p := perKey(limiterOn(t, client), core.PerHour(1000))

	var answered atomic.Int64
	for range 3 { // more than are usually in flight
		tp.swallow.Store(true)
		go func() {
			_, _ = p.Allow(t.Context(), "unlucky")
			answered.Add(1)
		}()
		within(t, patience/4, "the call is sent", func() bool { return !tp.swallow.Load() })
		time.Sleep(10 * time.Millisecond) // after which a call counts as slow
	}
	together(100, func(key string) {
		if d := allow(t, p, key); !d.Allowed || d.Degraded {
			t.Errorf("%s: %+v", key, d)
		}
	})
	if n := answered.Load(); n != 0 {
		t.Errorf("the others waited until %d silent calls had ended", n)
	}
}

// This is a failover behind one address, or a firewall that has lost its state.
func TestRecoveryWhenEveryPooledConnectionIsHalfDead(t *testing.T) {
	t.Parallel()
	var tp tap
	client := closeAtEnd(t, redis.NewClient(&redis.Options{Addr: redistest.Start(t).Addr, Dialer: tp.dial, PoolSize: 60}))
	p := perKey(limiterOn(t, client, core.WithTimeout(usualTimeout)), core.PerHour(5))
	together(50, func(key string) { client.BLPop(t.Context(), time.Second, key) })
	if idle := client.PoolStats().IdleConns; idle < 30 {
		t.Fatalf("only %d connections are pooled", idle)
	}

	tp.epoch.Add(1)
	decidesInTime(t, p, "ann")
	sharing(t, recoveryTime, p, "ann")
}

func TestCallersShortOfTimeDoNotOpenTheBreaker(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s := redisstore.New(server.Client(), "shop")
	must(t, s.ApplyWithin(t.Context(), patience, store.Take, oneCharge("ann")))
	server.Freeze()
	for range 5 {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		if s.ApplyWithin(ctx, patience, store.Peek, oneCharge("ann")) == nil {
			t.Error("a frozen server answered")
		}
		cancel()
	}
	server.Thaw()
	if errors := s.Report(t.Context()).Errors; errors > 0 || !s.Healthy() {
		t.Errorf("%d calls were held against the server", errors)
	}
}
