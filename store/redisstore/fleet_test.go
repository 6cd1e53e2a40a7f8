package redisstore_test

import (
	"context"
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
)

// join returns once the member has caught up. It leaves when the test ends, at the latest.
func join(t *testing.T, s *redisstore.Store, m store.Member) (leave func()) {
	t.Helper()
	var synced atomic.Bool
	m.Synced = func(_ int, err error) { synced.CompareAndSwap(false, err == nil) }
	if m.Changed == nil {
		m.Changed = func(store.Record) {}
	}
	if m.WasReset == nil {
		m.WasReset = func(string, store.Digest) {}
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Join(ctx, m) })
	leave = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(leave)
	within(t, patience, "the member has caught up", synced.Load)
	return leave
}

func TestInstancesAreCountedByRule(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	var sharing atomic.Value
	var theirs atomic.Value
	theirs.Store([]string{"log in", "other"})
	enter := func(m store.Member) func() { return join(t, redisstore.New(server.Client(), "shop"), m) }
	counts := func(want map[string]int) {
		t.Helper()
		within(t, recoveryTime, "the rules are counted", func() bool { return maps.Equal(sharing.Load().(map[string]int), want) })
	}
	enter(store.Member{Rules: func() []string { return []string{"api", "log in"} }, Sharing: func(m map[string]int) { sharing.Store(m) }})
	counts(map[string]int{"api": 1, "log in": 1})
	enter(store.Member{Rules: func() []string { return theirs.Load().([]string) }})
	counts(map[string]int{"api": 1, "log in": 2})
	starting := enter(store.Member{Rules: func() []string { return nil }})
	counts(map[string]int{"api": 2, "log in": 3})
	starting()
	counts(map[string]int{"api": 1, "log in": 2})
	leave := enter(store.Member{}) // as an older version does
	counts(map[string]int{"api": 2, "log in": 3})
	theirs.Store([]string{"api"})
	counts(map[string]int{"api": 3, "log in": 2})
	leave()
	counts(map[string]int{"api": 2, "log in": 1})
}

func TestEveryRecordComesBeforeTheFirstSynced(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	const records = 100_000
	_, err := client.Pipelined(t.Context(), func(pipe redis.Pipeliner) error {
		for i := 0; i < records; {
			var fields []any
			for ; len(fields) < 2000; i++ {
				fields = append(fields, "api/key/"+strconv.Itoa(i), "1700000000000000 0 {}")
			}
			pipe.HSet(t.Context(), "shop:weir1:{04s}:records", fields...)
		}
		return nil
	})
	must(t, err)
	var changed atomic.Int64
	start := time.Now()
	join(t, redisstore.New(client, "shop"), store.Member{Changed: func(store.Record) { changed.Add(1) }})
	if t.Logf("loaded in %v", time.Since(start)); changed.Load() != records {
		t.Errorf("%d of %d records came first", changed.Load(), records)
	}
}

func TestRecordsArePublishedWhileRedisIsFull(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t, "--maxmemory", "1", "--maxmemory-policy", "noeviction").Client()
	must(t, redisstore.New(client, "shop").Publish(t.Context(), store.Record{ID: "api/all", Data: "{}"}))
	var changed atomic.Int64
	if join(t, redisstore.New(client, "shop"), store.Member{Changed: func(store.Record) { changed.Add(1) }}); changed.Load() != 1 {
		t.Errorf("%d records arrived", changed.Load())
	}
}
