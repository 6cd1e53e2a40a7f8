package redisstore

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/sony/gobreaker/v2"
)

// probe tries the server in the background, unless it is cooling down, so that
// no request has to be the trial.
func (l *lane) probe(tag int) {
	if l.probing.Load() || l.breaker.State() == gobreaker.StateOpen || !l.probing.CompareAndSwap(false, true) {
		return
	}
	timeout := time.Duration(l.store.timeout.Load())
	go func() {
		start := time.Now()
		over := func() {
			l.probing.Store(false)
			if !l.open.Load() {
				return
			}
			if time.Since(start) >= timeout && !l.swept.Swap(true) {
				l.sweep(tag)
			}
			l.seekSuccessor(timeout)
		}
		if l.fly(timeout, []*call{l.store.probeCall(tag)}, over) {
			over()
		}
	}()
}

// sweepTimeout is long, so that a server that is only slow keeps its connections.
const sweepTimeout = 2 * time.Second

// sweep tries every idle connection at once. After a failover behind one
// address all are half dead, and probes would use them up one by one.
func (l *lane) sweep(tag int) {
	if l.node == nil {
		return
	}
	for range l.node.PoolStats().IdleConns {
		go l.store.accepts(l.timed(sweepTimeout), sweepTimeout, tag)
	}
}

// accepts reports whether this very server takes a charge for a tag.
func (s *Store) accepts(client redis.UniversalClient, timeout time.Duration, tag int) bool {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return client.Process(ctx, s.newScript(ctx, []*call{s.probeCall(tag)}).withSource(ctx)) == nil
}

// A detour sends a tag to the Cluster node that has taken it over, for as long
// as the client's map names the old one. go-redis may be asking that frozen node
// for a new map, and then waits for its own read timeout.
type detour struct{ from, to *redis.Client }

// seekSuccessor looks among a failed Cluster node's replicas for one that was promoted.
func (l *lane) seekSuccessor(timeout time.Duration) {
	s, ctx := l.store, context.Background()
	c, ok := s.client.(cluster)
	if !ok || l == s.home {
		return
	}
	var held []int
	candidates := map[*redis.Client]bool{}
	for tag, key := range s.names.prefixes {
		if s.laneOf(tag) != l {
			continue
		}
		replica, _ := c.SlaveForKey(ctx, key) // any one; nil on an error
		primary, _ := c.MasterForKey(ctx, key)
		held, candidates[replica], candidates[primary] = append(held, tag), true, true
	}
	for node := range candidates {
		for _, tag := range held {
			if node == nil || node == l.client || !s.accepts(s.laneTo(node).timed(timeout), timeout, tag) {
				break
			}
			primary, _ := c.MasterForKey(ctx, s.names.prefixes[tag])
			s.detours[tag].Store(&detour{primary, node})
		}
	}
}

// followDetour returns the node for a tag, given the one that the client's map names.
func (s *Store) followDetour(tag int, mapped *redis.Client) *redis.Client {
	switch d := s.detours[tag].Load(); {
	case d == nil:
	case d.from == mapped:
		return d.to
	default:
		s.detours[tag].CompareAndSwap(d, nil)
	}
	return mapped
}
