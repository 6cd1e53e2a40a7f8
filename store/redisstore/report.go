package redisstore

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/store"
)

var (
	latencyBounds = []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1}
	batchBounds   = []float64{1, 2, 4, 8, 16, 32, 64, 128, 256}
)

// metrics counts calls, not callers, so a lock costs a decision next to nothing.
type metrics struct {
	mu             sync.Mutex
	latency, sizes store.Histogram
	errors         uint64
}

func (m *metrics) start() {
	m.latency = store.Histogram{Bounds: latencyBounds, Counts: make([]uint64, len(latencyBounds))}
	m.sizes = store.Histogram{Bounds: batchBounds, Counts: make([]uint64, len(batchBounds))}
}

func (m *metrics) observe(calls []*call, took time.Duration, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.ContainsFunc(calls, func(c *call) bool { return !isPoll(c) }) && err == nil {
		return
	}
	observe(&m.latency, took.Seconds())
	observe(&m.sizes, float64(len(calls)))
	if err != nil {
		m.errors++
	}
}

func observe(h *store.Histogram, v float64) {
	h.Count++
	h.Sum += v
	for i, bound := range h.Bounds {
		if v <= bound {
			h.Counts[i]++
		}
	}
}

func snapshot(h store.Histogram) store.Histogram {
	h.Bounds, h.Counts = slices.Clone(h.Bounds), slices.Clone(h.Counts)
	return h
}

// Report implements [store.Reporter]. It asks each server that is up for INFO.
func (s *Store) Report(ctx context.Context) store.Report {
	s.metrics.mu.Lock()
	r := store.Report{Latency: snapshot(s.metrics.latency), BatchSize: snapshot(s.metrics.sizes), Errors: s.metrics.errors}
	s.metrics.mu.Unlock()

	r.Servers = make([]store.Server, 0, len(tags)) // never moves while it is being filled in
	var asking sync.WaitGroup
	unknown, unknownDown := false, false // the servers that the client has not named
	for l := range s.routes.all() {
		l.mu.Lock()
		r.QueueDepth += l.waiting
		l.mu.Unlock()
		if l.node == nil {
			unknown, unknownDown = true, unknownDown || l.isOpen()
			continue
		}
		r.Servers = append(r.Servers, store.Server{Addr: l.node.Options().Addr, Up: !l.isOpen()})
		if server := &r.Servers[len(r.Servers)-1]; server.Up {
			asking.Go(func() { s.describe(ctx, l.node, server) })
		}
	}
	if unknown {
		r.Servers = append(r.Servers, store.Server{Addr: "redis", Up: !unknownDown})
	}
	asking.Wait()
	return r
}

func (s *Store) describe(ctx context.Context, node *redis.Client, server *store.Server) {
	info, err := command(ctx, s, func(ctx context.Context) (*redis.InfoCmd, error) {
		cmd := redis.NewInfoCmd(ctx, "info") // Redis 6.2 takes only one section
		return cmd, node.Process(ctx, cmd)
	})
	if err != nil {
		_, server.Up = errors.AsType[redis.Error](err) // a server need not have INFO, nor allow it
		return
	}
	number := func(section, name string) int64 {
		n, _ := strconv.ParseInt(info.Item(section, name), 10, 64) // 0 if the server does not tell
		return n
	}
	server.Bytes, server.MaxBytes = number("Memory", "used_memory"), number("Memory", "maxmemory")
	server.HasMemory, server.Evictions = server.Bytes > 0, uint64(number("Stats", "evicted_keys"))
}
