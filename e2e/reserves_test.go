package e2e

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/store/redisstore"
)

// One instance takes a block and falls quiet, while the others race for the rest.
func TestReservesAdmitExactlyTheLimit(t *testing.T) {
	t.Parallel()
	const n = 20_000
	eachTopology(t, func(t *testing.T, servers []string) {
		var fleet []*core.Limiter
		for range redisInstances {
			client := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: servers})
			lim := core.New(core.WithStore(redisstore.New(client, "shop")), core.WithReserves(),
				core.WithTimeout(redisPatience), core.WithLogger(slog.New(slog.DiscardHandler)))
			t.Cleanup(func() { _, _ = lim.Close(), client.Close() })
			fleet = append(fleet, lim)
		}
		for _, limit := range []core.Limit{core.PerHour(n), core.FixedWindow(n, time.Hour), core.TokenBucket(1, time.Hour, n), core.Monthly(n)} {
			var passed atomic.Int64
			var racing sync.WaitGroup
			before := redisDecisionsSent(t, fleet)
			for i, lim := range fleet {
				p := lim.Policy(keyed(limit.String(), limit), core.Global("all "+limit.String(), core.PerHour(100*n)))
				ask := func() bool {
					d, err := p.Allow(t.Context(), "ann")
					if err != nil || d.Degraded || !d.Allowed && d.Reason == core.Unsettled {
						t.Errorf("%v: %+v, %v", limit, d, err)
					}
					if d.Allowed {
						passed.Add(1)
					}
					return d.Allowed
				}
				for range 100 {
					ask()
				}
				for range min(i, 1) * 2 {
					racing.Go(func() {
						for ask() {
						}
					})
				}
			}
			racing.Wait()
			want(t, limit.String(), passed.Load(), n)
			if sent := redisDecisionsSent(t, fleet) - before; sent > n {
				t.Errorf("%v: %v calls went to Redis for %d requests of two rules", limit, sent, n)
			}
		}
	})
}

func redisDecisionsSent(t *testing.T, fleet []*core.Limiter) (sent float64) {
	for _, lim := range fleet {
		sent += lim.StoreReport(t.Context()).BatchSize.Sum
	}
	return sent
}
