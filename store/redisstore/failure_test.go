package redisstore_test

import (
	"context"
	"errors"
	"net"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/keyfunc"
)

func TestFailureModes(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Kill()
	for _, tc := range []struct {
		limiter, rule  core.Failure
		passed, failed int // of 10 requests, against a limit of 3
	}{
		{core.FailLocal, 0, 3, 0},
		{core.FailOpen, 0, 10, 0},
		{core.FailClosed, 0, 0, 10},
		{core.FailLocal, core.FailClosed, 0, 10},
		{core.FailLocal, core.FailOpen, 10, 0},
		{core.FailClosed, core.FailLocal, 3, 0},
	} {
		t.Run(tc.limiter.String()+" and "+tc.rule.String(), func(t *testing.T) {
			t.Parallel()
			lim := limiterOn(t, server.Client(), core.WithTimeout(50*time.Millisecond), core.WithFailure(tc.limiter))
			p := lim.Policy(core.Rule{Name: "api", Key: keyfunc.Given(), Limits: []core.Limit{core.PerHour(3)}, Failure: tc.rule})
			passed, failed := 0, 0
			for range 10 {
				switch d, err := p.Allow(t.Context(), "ann"); {
				case errors.Is(err, core.ErrUnavailable) && !d.Allowed:
					failed++
				case err != nil || !d.Degraded:
					t.Errorf("%+v, %v", d, err)
				case d.Allowed:
					passed++
				}
			}
			if passed != tc.passed || failed != tc.failed {
				t.Errorf("%d passed and %d failed, want %d and %d", passed, failed, tc.passed, tc.failed)
			}
		})
	}
}

func TestScopes(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	lim := limiterOn(t, server.Client(), core.WithTimeout(time.Second))
	limiterOn(t, server.Client(), core.WithTimeout(time.Second))
	limiterOn(t, server.Client(), core.WithTimeout(time.Second))
	within(t, patience, "three instances are counted", func() bool { return lim.Stats().Instances == 3 })

	own := lim.Policy(core.Rule{Name: "own", Limits: []core.Limit{core.PerHour(10)}, Scope: core.Instance})
	if n := passes(t, own, "", 4); n != 4 || len(keysLike(t, server.Client(), "*:own:*")) > 0 {
		t.Errorf("an Instance rule passed %d of 4, or reached Redis", n)
	}
	server.Kill()
	if d := allow(t, own, ""); d.Degraded || d.Remaining != 5 {
		t.Errorf("an Instance rule in an outage: %+v, want it to count on", d)
	}
	for i, limit := range everyLimit(10) {
		name, perClient := strconv.Itoa(i), 4
		if limit == core.Concurrent(10) {
			perClient = 10
		}
		for _, tc := range []struct {
			rule core.Rule
			want int
		}{
			{core.By("client"+name, keyfunc.Given(), limit), perClient},
			{core.Global("global"+name, limit), 4},
			{core.ByRoute("route"+name, limit), 4},
			{core.Rule{Name: "tenant" + name, Key: keyfunc.Given(), Limits: []core.Limit{limit}, Scope: core.Shared}, 4},
		} {
			if n := passes(t, lim.Policy(tc.rule), "ann", 20); n != tc.want {
				t.Errorf("%s, %v: %d passed, want %d", tc.rule.Name, limit, n, tc.want)
			}
		}
	}
}

func TestStartWhileRedisIsDown(t *testing.T) {
	onEachTopology(t, func(t *testing.T, start topology) {
		servers, connect := start(t)
		for _, server := range servers {
			server.Kill()
		}
		var log journal
		began := time.Now()
		lim := limiterOn(t, connect(redis.UniversalOptions{}), core.WithTimeout(usualTimeout), core.WithInstances(5), log.option())
		if took := time.Since(began); took > usualTimeout+lateness {
			t.Errorf("New took %v", took)
		}
		if n := passes(t, lim.Policy(core.Global("all", core.PerHour(10))), "", 10); n != 2 {
			t.Errorf("%d passed, want a fifth of 10", n)
		}
		if n := log.count("the store is failing"); n != 1 {
			t.Errorf("the outage was logged %d times", n)
		}

		for _, server := range servers {
			server.Restart()
		}
		for _, server := range servers { // a Cluster node takes two seconds
			admin := server.Client()
			within(t, patience, "Redis is back", func() bool {
				return !redis.IsClusterDownError(admin.Del(t.Context(), "nothing").Err())
			})
		}
		within(t, recoveryTime, "recovery without any request", func() bool {
			return !lim.Stats().Degraded && log.count("the store has recovered") > 0 // which is logged a moment later
		})
		if n := log.count("the store has recovered"); n != 1 {
			t.Errorf("the recovery was logged %d times", n)
		}
	})
}

func TestBansAndLocalCountsOutlastOutages(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	lim := limiterOn(t, server.Client(), core.WithTimeout(time.Second))
	p := perKey(lim, core.PerHour(3))
	login := lim.Policy(core.Rule{
		Name: "login", Key: keyfunc.Given(), Limits: []core.Limit{core.PerHour(1)}, Ban: time.Hour, Failure: core.FailOpen,
	})
	passes(t, login, "bot", 2)
	passes(t, p, "ann", 3)

	server.Kill()
	if n := passes(t, p, "ann", 5); n != 0 {
		t.Errorf("the first outage passed %d more", n)
	}
	server.Restart()
	sharing(t, recoveryTime, p, "ann")
	server.Kill()
	if n := passes(t, p, "ann", 5); n != 0 {
		t.Errorf("the second outage passed %d more", n)
	}
	if d := allow(t, login, "bot"); d.Reason != core.Banned || !d.Degraded {
		t.Errorf("a banned key: %+v", d)
	}
}

// The address stays and comes to mean another server, as with a managed service.
func TestDemotedPrimary(t *testing.T) {
	t.Parallel()
	old, promoted := redistest.Start(t), redistest.Start(t)
	var primary atomic.Pointer[string]
	primary.Store(&old.Addr)
	client := closeAtEnd(t, redis.NewClient(&redis.Options{Addr: old.Addr, Dialer: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, *primary.Load())
	}}))
	var log journal
	p := perKey(limiterOn(t, client, log.option()), core.PerHour(3))
	allow(t, p, "ann")

	host, port, err := net.SplitHostPort(promoted.Addr)
	must(t, err)
	must(t, old.Client().Do(t.Context(), "replicaof", host, port).Err())
	if n := passes(t, p, "bob", 10); n != 3 || log.count("READONLY") != 1 {
		t.Errorf("%d passed, want 3; READONLY was logged %d times, want once", n, log.count("READONLY"))
	}
	primary.Store(&promoted.Addr)
	sharing(t, recoveryTime, p, "cat")
	allow(t, p, "cat")
	within(t, recoveryTime, "the new primary holds all three counters", func() bool { return len(keysLike(t, promoted.Client(), "*:api:*")) == 3 })
}

func TestCancelledRequestsDoNotKeepTheBreakerOpen(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	p := perKey(limiterOn(t, server.Client(), core.WithTimeout(usualTimeout)), core.PerHour(3))
	server.Freeze()
	passes(t, p, "ann", 5)
	for range 100 { // through more than one cool-down
		ctx, cancel := context.WithCancel(t.Context())
		go cancel()
		_, _ = p.Allow(ctx, "ann") // either outcome is right
		time.Sleep(10 * time.Millisecond)
	}
	server.Thaw()
	sharing(t, recoveryTime, p, "ann")
}
