package e2e

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store/redisstore"
)

func TestRedisFleetIsExact(t *testing.T) {
	t.Run("single", func(t *testing.T) {
		redisRace(t, redisFleet(t, redistest.Start(t).Client, redisPatience))
	})
	t.Run("Cluster", func(t *testing.T) {
		cluster := redistest.StartCluster(t, 3, 0, "--cluster-node-timeout", "30000")
		redisRace(t, redisFleet(t, cluster.Client, redisPatience))
	})
}

// redisRace has 256 callers on each instance race for 1,000, three times each.
func redisRace(t *testing.T, fleet []*core.Limiter) {
	const n, callers, tries = 1000, 256, 3
	const asked = redisInstances * callers * tries
	for name, limit := range redisLimits(n) {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var passed, refused, queued atomic.Int64
			ask := func(p *core.Policy) {
				switch ticket, err := p.Acquire(ctx, core.Call{Key: "ann"}); {
				case err != nil && ctx.Err() != nil:
					queued.Add(1)
				case err != nil || ticket.Degraded:
					t.Errorf("%+v, %v", ticket, err)
				case ticket.Allowed:
					passed.Add(1)
					redisHold(t, ticket)
				default:
					refused.Add(1)
				}
			}
			wantQueued := int64(0)
			if name == "leaky" { // which admits all but the first to its queue
				wantQueued = n - 1
			}

			var running sync.WaitGroup
			start := make(chan struct{})
			for _, lim := range fleet {
				// On a Cluster the two rules are in different slots.
				p := lim.Policy(core.By(name, keyfunc.Given(), limit), core.Global(name+" all", core.PerHour(asked)))
				for range callers {
					running.Go(func() {
						<-start
						for range tries {
							if wantQueued > 0 {
								running.Go(func() { ask(p) })
							} else {
								ask(p)
							}
						}
					})
				}
			}
			close(start)
			for end := time.Now().Add(redisPatience); passed.Load()+refused.Load() < asked-wantQueued && time.Now().Before(end); {
				time.Sleep(10 * time.Millisecond)
			}
			all, err := fleet[0].Lookup(ctx, name+" all", "", "")
			for end := time.Now().Add(redisRecovery); err == nil && all[0].Remaining > asked-n && time.Now().Before(end); {
				all, err = fleet[0].Lookup(ctx, name+" all", "", "") // a queued request may not have got that far
			}
			cancel()
			running.Wait()

			redisMust(t, err)
			if passed.Load() != n-wantQueued || queued.Load() != wantQueued || all[0].Remaining != asked-n {
				t.Errorf("%d passed, %d were queued and the global rule was charged %d; want %d in all",
					passed.Load(), queued.Load(), asked-all[0].Remaining, n)
			}
		})
	}
	for _, lim := range fleet {
		sizes := lim.StoreReport(t.Context()).BatchSize
		if d := lim.Stats().DegradedTime; d > 0 || sizes.Sum < 2*float64(sizes.Count) {
			t.Errorf("degraded for %v; %v decisions took %d calls", d, sizes.Sum, sizes.Count)
		}
	}
}

func TestRedisFreesTheSlotsOfALostInstance(t *testing.T) {
	t.Parallel()
	const lease = 2 * time.Second
	server := redistest.Start(t)
	proxy := redisBehindProxy(t, server.Addr)
	rule := core.Global("jobs", core.Concurrent(3))
	lost := redisInstance(t, proxy.client(), redisPatience, redisstore.WithLease(lease)).Policy(rule)
	survivor := redisInstance(t, server.Client(), redisPatience, redisstore.WithLease(lease)).Policy(rule)
	for _, p := range []*core.Policy{lost, lost, survivor} {
		ticket, err := p.Acquire(context.Background(), core.Call{})
		if err != nil || !ticket.Allowed {
			t.Fatalf("%+v, %v", ticket, err)
		}
		redisHold(t, ticket)
	}
	free := func() int {
		d, err := survivor.Peek(t.Context(), "")
		redisMust(t, err)
		return d.Remaining
	}

	proxy.Stop() // to Redis, the same as a crash
	if n := free(); n != 0 {
		t.Errorf("%d slots are free before any lease has ended", n)
	}
	redisWithin(t, lease+redisRecovery, "the lost instance's slots come back", func() bool { return free() == 2 })
	time.Sleep(lease)
	if n := free(); n != 2 {
		t.Errorf("%d slots are free, want 2: the survivor's request is still running", n)
	}
}
