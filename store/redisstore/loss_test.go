package redisstore_test

import (
	"crypto/rand"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/asof"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
)

// snapshot returns a function that takes Redis back to what it holds now.
func snapshot(t *testing.T, admin *redis.Client) (rollBack func()) {
	dumps := map[string]string{}
	for _, key := range keysLike(t, admin, "*") {
		dumps[key] = admin.Dump(t.Context(), key).Val()
	}
	return func() {
		_, err := admin.TxPipelined(t.Context(), func(pipe redis.Pipeliner) error {
			pipe.FlushAll(t.Context())
			for key, dump := range dumps {
				pipe.Restore(t.Context(), key, time.Hour, dump)
			}
			return nil
		})
		must(t, err)
	}
}

func TestALossIsFoundBeforeTheBatchRuns(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	admin, ch := server.Client(), charge("api", "ann", 100)
	for name, left := range map[string]int{"flush": 0, "restart": 0, "snapshot": 1} {
		s := redisstore.New(server.Client(), name)
		takes(t, s, patience, ch)
		rollBack := snapshot(t, admin)
		takes(t, s, patience, ch)
		if !s.LostAt(store.DigestOf("ann")).IsZero() {
			t.Errorf("%s: a first contact counts as a loss", name)
		}
		map[string]func(){"flush": func() { admin.FlushAll(t.Context()) }, "restart": server.Restart, "snapshot": rollBack}[name]()

		before := time.Now()
		err := s.ApplyWithin(t.Context(), patience, store.Take, []store.Charge{ch})
		if at := s.LostAt(store.DigestOf("ann")); !errors.Is(err, store.ErrLost) || at.Before(before) || !s.Healthy() {
			t.Errorf("%s: %v; lost at %v; healthy: %v", name, err, at, s.Healthy())
		}
		if err := s.ApplyWithin(asof.With(t.Context(), before), patience, store.Take, []store.Charge{ch}); !errors.Is(err, store.ErrLost) {
			t.Errorf("%s: a call that was begun before the loss: %v", name, err)
		}
		if takes(t, s, patience, ch); used(t, s, ch) != left+1 {
			t.Errorf("%s: %d are counted, want %d", name, used(t, s, ch), left+1)
		}
	}
}

func TestAnIdleInstanceFindsWhichNodeLostData(t *testing.T) {
	t.Parallel()
	servers, connect := topologies["Cluster"](t)
	s := redisstore.New(connect(redis.UniversalOptions{}), "shop")
	join(t, s, store.Member{})
	together(200, func(key string) { takes(t, s, patience, charge("api", key, 5)) })
	for node := range servers {
		must(t, servers[node].Client().FlushAll(t.Context()).Err())
		within(t, recoveryTime, "the loss is found on the flushed nodes and no other", func() bool {
			for i := range 200 {
				if key := "client" + strconv.Itoa(i); s.LostAt(store.DigestOf(key)).IsZero() != (nodeOf(key) > node) {
					return false
				}
			}
			return true
		})
	}
}

func TestAMovedSlotIsNoLoss(t *testing.T) {
	t.Parallel()
	servers, connect := topologies["Cluster"](t)
	s, ch, ctx := redisstore.New(connect(redis.UniversalOptions{}), "shop"), charge("api", "ann", 100), t.Context()
	takes(t, s, patience, ch)
	heir := servers[(nodeOf("ann")+1)%3]
	from, to, slot := servers[nodeOf("ann")].Client(), heir.Client(), slotOf("ann")
	id := func(node *redis.Client) any { return node.Do(ctx, "cluster", "myid").Val() }
	must(t, to.Do(ctx, "cluster", "setslot", slot, "importing", id(from)).Err())
	must(t, from.Do(ctx, "cluster", "setslot", slot, "migrating", id(to)).Err())

	want := 1
	for _, key := range from.ClusterGetKeysInSlot(ctx, slot, 100).Val() {
		must(t, from.Migrate(ctx, "127.0.0.1", heir.Addr[len("127.0.0.1:"):], key, 0, patience).Err())
		takes(t, s, 4*usualTimeout, ch) // with its keys on both nodes
		want++
	}
	for _, node := range []*redis.Client{to, from} {
		must(t, node.Do(ctx, "cluster", "setslot", slot, "node", id(to)).Err())
	}
	if used(t, s, ch) != want || !s.LostAt(store.DigestOf("ann")).IsZero() {
		t.Errorf("%d are counted, want %d; lost at %v", used(t, s, ch), want, s.LostAt(store.DigestOf("ann")))
	}
}

func TestAResetOutlivesALoss(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s, other, ch := redisstore.New(server.Client(), "shop"), redisstore.New(server.Client(), "shop"), charge("api", "ann", 100)
	var told atomic.Int64
	join(t, s, store.Member{})
	join(t, other, store.Member{WasReset: func(string, store.Digest) { told.Add(1) }})
	takes(t, other, patience, ch)
	known := time.Now().Add(-time.Second)
	_, err := s.Reset(t.Context(), "api", "ann")
	must(t, err)
	within(t, patience, "the other is told", func() bool { return told.Load() == 1 })

	must(t, server.Client().FlushAll(t.Context()).Err())
	within(t, recoveryTime, "the loss is found", func() bool { return !s.LostAt(store.DigestOf("ann")).IsZero() })
	restore := ch
	restore.Known = time.Since(known)
	must(t, other.Apply(patient(t), store.Restore, []store.Charge{restore}))
	if n := used(t, other, ch); n != 0 {
		t.Errorf("%d came back from before the Reset", n)
	}

	within(t, patience, "it is announced again", func() bool { return len(keysLike(t, server.Client(), "*:events")) == 1 })
	_, err = s.Reset(t.Context(), "api", "bob")
	must(t, err)
	within(t, patience, "the other hears of the next Reset", func() bool { return told.Load() >= 2 })
	if time.Sleep(100 * time.Millisecond); told.Load() != 2 {
		t.Errorf("the other was told %d times of two Resets", told.Load())
	}
}

func TestAResetOutlivesASnapshot(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	for _, limit := range append(everyLimit(10), store.Monthly(10)) {
		for _, refilled := range []bool{false, true} {
			var now atomic.Int64
			now.Store(fakeStart.UnixMicro())
			namespace := rand.Text()
			s := &subject{t, redisstore.New(client, namespace), func(d time.Duration) { now.Add(d.Microseconds()) }, limit}
			other := redisstore.New(client, namespace)
			s.store.SetClock(now.Load)
			other.SetClock(now.Load)
			if s.take(3); !refilled {
				s.apply(store.Ban, store.Charge{Ban: time.Hour})
			}
			rollBack := snapshot(t, client)
			s.advance(time.Second)
			s.reset(true)
			s.advance(time.Second)
			since := s.take(1)
			rollBack()
			if s.advance(time.Second); refilled { // by another instance, before this one finds the loss
				since.Known = time.Second
				must(t, other.ApplyWithin(t.Context(), patience, store.Restore, []store.Charge{since}))
			}
			s.lose()
			if got := s.apply(store.Peek, store.Charge{Cost: 1, Ban: time.Second}); got.Used != 0 || got.BanLeft != 0 {
				t.Errorf("%v, refilled %t: %+v came back from before the Reset", limit, refilled, got.Result)
			}
		}
	}
}
