package redisstore_test

import (
	"crypto/rand"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
	"github.com/weir/weir/store/storetest"
)

var fakeStart = time.Date(2030, 1, 2, 3, 4, 5, 678901000, time.UTC)

// onFakeClock returns a store in a new namespace, whose time only advance moves.
func onFakeClock(client redis.UniversalClient) (_ *redisstore.Store, advance func(time.Duration)) {
	var now atomic.Int64
	now.Store(fakeStart.UnixMicro())
	s := redisstore.New(client, rand.Text())
	s.SetClock(now.Load)
	return s, func(d time.Duration) { now.Add(d.Microseconds()) }
}

func conformsExactly(t *testing.T, client redis.UniversalClient) {
	storetest.RunWithClock(t, func(*testing.T) (store.Store, func(time.Duration)) {
		return onFakeClock(client)
	})
}

func TestConformance(t *testing.T) { conformsExactly(t, redistest.Start(t).Client()) }

func TestConformanceOnACluster(t *testing.T) {
	conformsExactly(t, redistest.StartCluster(t, 3, 0).Client())
}

// Only this run has Redis read its own time and expire keys.
func TestConformanceOnRedisTime(t *testing.T) {
	s := redisstore.New(redistest.Start(t).Client(), "conformance")
	storetest.Run(t, func(*testing.T) store.Store { return s })
}
