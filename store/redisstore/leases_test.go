package redisstore_test

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store/redisstore"
)

// oneSlot returns an instance with a Concurrent(1) rule.
func oneSlot(t *testing.T, client *redis.Client, lease time.Duration) *core.Policy {
	s := redisstore.New(client, "shop", redisstore.WithLease(lease))
	return perKey(limiterOn(t, client, core.WithStore(s)), core.Concurrent(1))
}

func slotIsFree(t *testing.T, p *core.Policy) bool {
	t.Helper()
	d, err := p.Peek(t.Context(), "ann")
	must(t, err)
	return d.Allowed
}

func TestRequestThatOutlastsTheLeaseKeepsItsSlot(t *testing.T) {
	t.Parallel()
	const lease = 1500 * time.Millisecond
	server := redistest.Start(t)
	holder, other := oneSlot(t, server.Client(), lease), oneSlot(t, server.Client(), lease)
	ticket := acquire(t, holder, "ann")
	for start := time.Now(); time.Since(start) < 5*lease/2; time.Sleep(20 * time.Millisecond) {
		if slotIsFree(t, other) {
			t.Fatalf("the slot was lost after %v", time.Since(start))
		}
	}
	ticket.Done()
	within(t, lease/2, "the slot is free", func() bool { return slotIsFree(t, other) })
}

func TestHeldSlotIsPutBackAfterARestart(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	acquire(t, oneSlot(t, server.Client(), time.Second), "ann")
	server.Restart()
	other := oneSlot(t, server.Client(), time.Second)
	within(t, recoveryTime, "the slot is held again", func() bool { return !slotIsFree(t, other) })
}

func TestReleaseThatRedisRefusedIsRepeated(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	admin := server.Client()
	ticket := acquire(t, oneSlot(t, server.Client(), time.Hour), "ann")
	must(t, admin.ConfigSet(t.Context(), "maxmemory", "1").Err())
	ticket.Done()
	if len(keysLike(t, admin, "*:slots")) != 1 {
		t.Fatal("the release was not refused")
	}
	must(t, admin.ConfigSet(t.Context(), "maxmemory", "0").Err())
	within(t, recoveryTime, "the slot is released", func() bool { return len(keysLike(t, admin, "*:slots")) == 0 })
}
