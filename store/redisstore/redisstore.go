// Package redisstore counts in Redis, so that a fleet holds one limit.
//
//	rdb := redis.NewClient(&redis.Options{Addr: "localhost:6379"})
//	lim := core.New(core.WithStore(redisstore.New(rdb, "shop")))
//	defer lim.Close()
//
// It works with a single server, Sentinel, Cluster and Ring, on Redis 6.2 or later
// and on Valkey. Time is Redis's own, every counter has a TTL, and key names
// hold a digest of the client's key, never the key.
//
// A decision is one atomic script call. Callers that arrive while one is in
// flight ride together in the next, with no timer to wait for. A call runs once
// however often it is sent, so the client may retry and redirect as it likes.
// Each server has a breaker: while it is open, callers fail at once and the store
// probes for recovery by itself.
package redisstore

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/asof"
	"github.com/weir/weir/store"
)

const (
	// defaultTimeout is how long Apply waits if its context has no deadline.
	defaultTimeout = 250 * time.Millisecond

	// connectTime is what a first connection gets, and the most that a later one does.
	connectTime = 3 * time.Second
)

// A Store is a [store.Store] in Redis. It is also a [store.Recoverable], a
// [store.Updater], a [store.Reserver], a [store.Board] and a [store.Reporter].
type Store struct {
	client redis.UniversalClient
	names  names
	closed atomic.Bool // the client has said so

	// sharded is set unless the client talks to one server that takes any keys
	// in one script. Decisions are then atomic only within a hash tag.
	sharded  atomic.Bool
	routes   routes
	sessions [len(tags)]atomic.Pointer[session]

	// timeout is what callers last gave a decision. A probe gets the same, so that
	// a server too slow for them does not pass it.
	timeout atomic.Int64

	// confirming holds each tag's latest batch that confirms an earlier step.
	confirming [len(tags)]atomic.Pointer[batch]

	// skew is how far Redis's clock was last found to be ahead of this machine's, in
	// microseconds. See dates.go.
	skew atomic.Int64

	leases  leases
	resets  resets
	fleet   fleet
	metrics metrics

	testClock func() int64
}

var _ store.Reserver = (*Store)(nil)

// An Option configures [New].
type Option func(*Store)

// WithLease sets how long after a crash an instance's Concurrent slots come
// back. A running instance renews its leases three times as often. The default
// is 10 s, and the least 100 ms.
func WithLease(d time.Duration) Option { return func(s *Store) { s.leases.length = d } }

// New returns a store that counts through client, which it never closes. It
// does no I/O, so it succeeds while Redis is down.
//
// Every key and channel begins with the namespace, such as the service's name.
// Instances with the same namespace share their limits, and no others do.
func New(client redis.UniversalClient, namespace string, opts ...Option) *Store {
	s := &Store{client: client, names: newNames(namespace)}
	s.leases = leases{store: s, length: 10 * time.Second}
	for _, opt := range opts {
		opt(s)
	}
	node, single := client.(*redis.Client)
	switch {
	case client == nil || single && node == nil:
		panic("weir: redisstore.New got a nil client; make one with redis.NewClient")
	case namespace == "":
		panic(`weir: redisstore.New needs a namespace, so that services that share a Redis share no limits; use the service's name, such as "shop"`)
	case s.leases.length < minLease:
		panic(fmt.Sprintf("weir: redisstore: a lease must be at least %v, got %v", minLease, s.leases.length))
	}
	s.timeout.Store(int64(connectTime))
	for tag := range tags {
		s.sessions[tag].Store(s.newSession(tag, time.Time{}))
	}
	s.routes.start(s)
	s.fleet.start(s)
	s.metrics.start()
	return s
}

// Apply implements [store.Store]. It waits until ctx's deadline, or 250 ms if there is none.
func (s *Store) Apply(ctx context.Context, op store.Op, charges []store.Charge) error {
	timeout := defaultTimeout
	if deadline, ok := ctx.Deadline(); ok {
		timeout = max(timeout, time.Until(deadline))
	}
	err := s.apply(request{ctx: ctx, timeout: timeout, op: op, plain: true}, charges)
	s.tidyUp(op, charges, err)
	return err
}

// ApplyWithin implements [store.Recoverable].
func (s *Store) ApplyWithin(ctx context.Context, timeout time.Duration, op store.Op, charges []store.Charge) error {
	if decides(op) && s.timeout.Load() != int64(timeout) {
		s.timeout.Store(int64(timeout))
	}
	return s.apply(request{ctx: ctx, timeout: timeout, op: op, begun: asof.Time(ctx)}, charges)
}

// LostAt implements [store.Recoverable].
func (s *Store) LostAt(key store.Digest) time.Time { return s.sessionOf(tagOf(key)).lostAt }

// Healthy implements [store.Remote].
func (s *Store) Healthy() bool {
	for l := range s.routes.all() {
		if l.failures.Load() > 0 {
			return false
		}
	}
	return true
}
