package redisstore_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
)

// These tests pin what the store relies on in go-redis.

func TestUsersClientIsLeftAsItWas(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	for _, readTimeout := range []time.Duration{time.Minute, -1, -2} {
		client := closeAtEnd(t, redis.NewClient(&redis.Options{Addr: server.Addr, PoolSize: 1, ReadTimeout: readTimeout, MaxRetries: -1}))
		before := *client.Options()
		id := client.ClientID(t.Context()).Val()
		const timeout = time.Second
		must(t, redisstore.New(client, "shop").ApplyWithin(context.Background(), timeout, store.Take, oneCharge("ann")))

		after := client.Options()
		if after.ContextTimeoutEnabled || after.ReadTimeout != before.ReadTimeout || after.WriteTimeout != before.WriteTimeout {
			t.Errorf("ReadTimeout %v: the options are now %+v", readTimeout, after)
		}
		// This reply comes after the store's deadline, on the same connection.
		if err := client.Do(t.Context(), "blpop", "nothing", 1.1*timeout.Seconds()).Err(); err != redis.Nil { //nolint:errorlint // as go-redis documents
			t.Errorf("ReadTimeout %v: a slow command of the user's: %v", readTimeout, err)
		}
		if now := client.ClientID(t.Context()).Val(); now != id || id == 0 {
			t.Errorf("ReadTimeout %v: connection %d was replaced by %d", readTimeout, id, now)
		}
	}
}

func oneCharge(key string) []store.Charge {
	return []store.Charge{{Rule: "api", Key: key, Limit: store.FixedWindow(10, time.Hour), Cost: 1}}
}

// A countingHook counts the commands that carry a decision.
type countingHook struct{ commands atomic.Int64 }

func (h *countingHook) count(cmds ...redis.Cmder) {
	for _, cmd := range cmds {
		if strings.Contains(cmd.String(), "}:api:") {
			h.commands.Add(1)
		}
	}
}

func (*countingHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (h *countingHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		h.count(cmds...)
		return next(ctx, cmds)
	}
}

func (h *countingHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		h.count(cmd)
		return next(ctx, cmd)
	}
}

func TestHookAddedLaterSeesDecisions(t *testing.T) {
	onEachTopology(t, func(t *testing.T, start topology) {
		_, connect := start(t)
		client := connect(redis.UniversalOptions{})
		s := redisstore.New(client, "shop")
		takes(t, s, patience, charge("api", "ann", 100))
		var hook countingHook
		client.AddHook(&hook)
		for range 10 {
			takes(t, s, patience, charge("api", "ann", 100))
		}
		if n := hook.commands.Load(); n < 10 {
			t.Errorf("the hook saw %d decisions, want 10", n)
		}
	})
}

// A foreignClient hides which kind of client it is, even from reflection.
type foreignClient struct{ hiddenClient }

type hiddenClient interface{ redis.UniversalClient }

func TestLostReplyIsAskedForAgain(t *testing.T) {
	onEachTopology(t, func(t *testing.T, start topology) {
		_, connect := start(t)
		var tp tap
		client := connect(redis.UniversalOptions{Dialer: tp.dial, MaxRetries: 3})
		for name, client := range map[string]redis.UniversalClient{"own": client, "foreign": foreignClient{client}} {
			lim := limiterOn(t, client, core.WithStore(redisstore.New(client, name)))
			p := perKey(lim, core.PerHour(10))
			together(50, func(key string) { wantUsed(t, p, key, 0) }) // loads the script everywhere

			tp.loseReply.Store(true)
			if d := allow(t, p, "ann"); !d.Allowed || d.Degraded || tp.loseReply.Load() {
				t.Errorf("%s client, one command: %+v, want Redis's answer", name, d)
			}
			wantUsed(t, p, "ann", 1)

			// Callers gather behind a shut gate, and then go in batches.
			var degraded atomic.Int64
			var callers sync.WaitGroup
			tp.gate.Lock()
			callers.Go(func() {
				together(200, func(key string) {
					if allow(t, p, key).Degraded {
						degraded.Add(1)
					}
				})
			})
			for start := time.Now(); lim.StoreReport(t.Context()).QueueDepth < 50 && time.Since(start) < time.Second; {
				time.Sleep(time.Millisecond)
			}
			tp.loseBatchReply.Store(true)
			tp.gate.Unlock()
			callers.Wait()
			if degraded.Load() > 0 || tp.loseBatchReply.Load() {
				t.Errorf("%s client: %d callers were degraded; no reply was lost: %v", name, degraded.Load(), tp.loseBatchReply.Load())
			}
			together(200, func(key string) { wantUsed(t, p, key, 1) })
		}
	})
}

func wantUsed(t *testing.T, p *core.Policy, key string, want int) {
	t.Helper()
	if d, err := p.Peek(t.Context(), key); err != nil || d.Degraded || d.Limit-d.Remaining != want {
		t.Errorf("%s: %+v, %v; want %d used in Redis", key, d, err, want)
	}
}

func TestTagsSpreadEvenly(t *testing.T) {
	t.Parallel()
	c := redistest.StartCluster(t, 1, 0)
	node := c.Nodes[0].Client()
	p := perKey(limiterOn(t, c.Client()), core.PerHour(1))
	const keys = 3200
	together(keys, func(key string) { allow(t, p, key) })

	slots, err := node.Pipelined(t.Context(), func(pipe redis.Pipeliner) error {
		for _, key := range keysLike(t, node, "*:api:*") {
			pipe.ClusterKeySlot(t.Context(), key)
		}
		return nil
	})
	must(t, err)
	var perRange [tagCount]int
	for _, slot := range slots {
		n := slot.(*redis.IntCmd).Val()
		if perRange[n/tagSlots]++; n%tagSlots != tagSlots/2 {
			t.Fatalf("slot %d is not in the middle of its range", n)
		}
	}
	if slices.Min(perRange[:]) < keys/tagCount*3/4 || slices.Max(perRange[:]) > keys/tagCount*5/4 {
		t.Errorf("keys in each range of slots: %v", perRange)
	}
}
