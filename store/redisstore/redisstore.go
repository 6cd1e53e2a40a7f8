// Package redisstore counts in Redis, so that a fleet holds one limit.
//
//	rdb := redis.NewClient(&redis.Options{Addr: "localhost:6379"})
//	lim := core.New(core.WithStore(redisstore.New(rdb, "shop")))
//	defer lim.Close()
//
// It works with a single server, Sentinel, Cluster and Ring, on Redis 7 or later
// and on Valkey. Time is Redis's own, every counter has a TTL, and key names
// hold a digest of the client's key, never the key.
//
// A decision is one atomic script call. Callers that arrive while one is in
// flight ride together in the next, with no timer to wait for. A script that may
// have run is never sent again, so no request is charged twice. Each server has
// a breaker: while it is open, callers fail at once and the store probes for
// recovery by itself.
package redisstore

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

// defaultTimeout is how long Apply waits if its context has no deadline.
const defaultTimeout = 250 * time.Millisecond

// A Store is a [store.Store] in Redis. It is also a [store.Remote], a
// [store.Fleet] and a [store.Reporter].
type Store struct {
	client redis.UniversalClient
	names  names
	clock  micros.Clock

	// sharded is set unless the client is known to talk to one server.
	// Decisions are then atomic only within a hash tag.
	sharded bool
	home    *lane       // the one server; or the client itself, until the nodes are known
	nodes   sync.Map    // *redis.Client to *lane
	mapped  atomic.Bool // asking a Cluster client for a key's node will not block
	detours [len(tags)]atomic.Pointer[detour]

	// timeout is what callers last gave a charge. A probe gets the same, so that
	// a server too slow for them does not pass it.
	timeout atomic.Int64

	leases  leases
	fleet   fleet
	metrics metrics

	testClock func() int64
}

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
	s := &Store{client: client, names: newNames(namespace), clock: micros.NewClock()}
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
	s.sharded, s.home = !single, newLane(s, client)
	s.timeout.Store(int64(defaultTimeout))
	s.fleet.start(s)
	s.metrics.start()
	return s
}

// Apply implements [store.Store]. It waits until ctx's deadline, or 250 ms if there is none.
func (s *Store) Apply(ctx context.Context, op store.Op, charges []store.Charge) error {
	timeout := defaultTimeout
	if deadline, ok := ctx.Deadline(); ok {
		timeout = time.Until(deadline)
	}
	return s.ApplyWithin(ctx, timeout, op, charges)
}

// ApplyWithin implements [store.Remote].
func (s *Store) ApplyWithin(ctx context.Context, timeout time.Duration, op store.Op, charges []store.Charge) error {
	if err := ctx.Err(); err != nil || len(charges) == 0 {
		return err
	}
	if err := checkCharges(op, charges); err != nil {
		return err
	}
	if op == store.Settle && timeout < defaultTimeout {
		// A caller in a hurry stops waiting, but what it gives back still goes.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
		timeout = defaultTimeout
	}
	if op == store.Take && s.timeout.Load() != int64(timeout) {
		s.timeout.Store(int64(timeout))
	}
	var buf [4]store.Digest
	digests, oneTag := buf[:0], true
	for i := range charges {
		if i > 0 && charges[i].Key == charges[i-1].Key {
			digests = append(digests, digests[i-1])
		} else {
			digests = append(digests, store.DigestOf(charges[i].Key))
		}
		oneTag = oneTag && tagOf(digests[i]) == tagOf(digests[0])
	}
	if oneTag || !s.sharded {
		return s.step(ctx, timeout, op, charges, digests)
	}
	s.applyAcrossTags(ctx, timeout, op, charges, digests)
	return nil
}

// step applies charges that one script can reach.
func (s *Store) step(ctx context.Context, timeout time.Duration, op store.Op, charges []store.Charge, digests []store.Digest) error {
	slots := s.leases.before(op, charges)
	c := s.newCall(op, charges, func(i int) (int, store.Digest) { return tagOf(digests[i]), digests[i] })
	err := s.laneOf(c.tag).do(ctx, timeout, c)
	if err == nil {
		err = c.results(charges)
	}
	if slots {
		s.leases.after(c, charges, err)
	}
	return err
}

// Reset implements [store.Store]. It also tells the fleet.
func (s *Store) Reset(ctx context.Context, rule, key string) (found bool, err error) {
	digest := store.DigestOf(key)
	name := string(s.names.appendRecord(nil, tagOf(digest), rule, digest))
	found, err = command(ctx, s, tagOf(digest), func(ctx context.Context, c redis.UniversalClient) (bool, error) {
		found, _, err := s.resetRecord(ctx, c, []string{name}, 0)
		return found, err
	})
	if err != nil {
		return false, err
	}
	return found, s.fleet.announceReset(ctx, rule, digest)
}

// Ping implements [store.Remote]. It asks the servers even while their breakers are open.
func (s *Store) Ping(ctx context.Context) error {
	for tag := range tags {
		c := s.probeCall(tag)
		_, err := command(ctx, s, tag, func(ctx context.Context, client redis.UniversalClient) (struct{}, error) {
			return struct{}{}, s.run(ctx, client, []*call{c})
		})
		if err == nil {
			err = c.err
		}
		if err != nil || !s.sharded {
			return err
		}
	}
	return nil
}

// probeCall returns a real charge on a counter that no rule has.
func (s *Store) probeCall(tag int) *call {
	probe := []store.Charge{{Limit: store.FixedWindow(1<<30, time.Second), Cost: 1}}
	return s.newCall(store.Take, probe, func(int) (int, store.Digest) { return tag, store.Digest{} })
}

// Healthy implements [store.Remote].
func (s *Store) Healthy() bool {
	for l := range s.lanes() {
		if !l.healthy() {
			return false
		}
	}
	return true
}
