package e2e

import (
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/redis/go-redis/v9"
	"github.com/rs/zerolog"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redisserver"
	"github.com/weir/weir/store/redisstore"
)

const (
	redisInstances = 3
	redisPatience  = 30 * time.Second // for what is not about time
	redisTimeout   = 250 * time.Millisecond
	redisRecovery  = 5 * time.Second
)

// redisLimits has each algorithm with room for n, and no refill to speak of.
func redisLimits(n int) map[string]core.Limit {
	return map[string]core.Limit{
		"window":     core.SlidingWindow(n, time.Hour),
		"log":        core.SlidingLog(n, time.Hour),
		"fixed":      core.FixedWindow(n, time.Hour),
		"token":      core.TokenBucket(1, time.Hour, n),
		"leaky":      core.LeakyBucket(1, time.Hour, n-1),
		"concurrent": core.Concurrent(n),
	}
}

func redisInstance(t *testing.T, client redis.UniversalClient, timeout time.Duration, opts ...redisstore.Option) *core.Limiter {
	lim := core.New(core.WithStore(redisstore.New(client, "shop", opts...)),
		core.WithTimeout(timeout), core.WithLogger(slog.New(slog.DiscardHandler)))
	t.Cleanup(func() { _ = lim.Close() })
	return lim
}

// redisFleet starts instances with a client each, and waits until they know of each other.
func redisFleet[C redis.UniversalClient](t *testing.T, connect func() C, timeout time.Duration) (fleet []*core.Limiter) {
	for range redisInstances {
		fleet = append(fleet, redisInstance(t, connect(), timeout))
	}
	for _, lim := range fleet {
		redisWithin(t, redisPatience, "the instances see each other", func() bool { return lim.Stats().Instances == redisInstances })
	}
	return fleet
}

func redisWithin(t *testing.T, d time.Duration, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(d); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("not within %v: %s", d, what)
		}
	}
}

// redisHold keeps a ticket from being collected, which would release its slots.
func redisHold(t *testing.T, ticket *core.Ticket) { t.Cleanup(func() { runtime.KeepAlive(ticket) }) }

func redisMust(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// redisPromoted waits until a replica has become a primary.
func redisPromoted(t *testing.T, replica *redis.Client) {
	t.Helper()
	redisWithin(t, redisPatience, "the replica is promoted", func() bool {
		return strings.Contains(replica.Info(t.Context(), "replication").Val(), "role:master")
	})
}

// A redisProxy is a faulty network in front of one server.
type redisProxy struct {
	*toxiproxy.Proxy
	t *testing.T
}

func redisBehindProxy(t *testing.T, addr string) redisProxy {
	port, err := redisserver.ReservePort()
	redisMust(t, err)
	t.Cleanup(func() { _ = port.Close() })
	proxy := toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), "redis", port.Addr(), addr)
	redisMust(t, proxy.Start())
	t.Cleanup(proxy.Stop)
	return redisProxy{proxy, t}
}

func (p redisProxy) client() *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: p.Listen})
	p.t.Cleanup(func() { _ = client.Close() })
	return client
}

// poison applies a toxic to the replies.
func (p redisProxy) poison(kind, attributes string) {
	_, err := p.Toxics.AddToxicJson(strings.NewReader(`{"type":"` + kind + `","attributes":` + attributes + `}`))
	redisMust(p.t, err)
}

func (p redisProxy) heal() { p.Toxics.ResetToxics(p.t.Context()) }
