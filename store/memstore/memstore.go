// Package memstore counts in the memory of one process. It is the store that a
// limiter uses unless told otherwise.
//
// A Store starts small, stays under a cap, needs no Close and is collected when
// dropped. It holds a seeded hash of each key, never the key. A counter that is
// idle is freed within seconds.
//
// When the store is nearly full it keeps sliding windows and logs more coarsely,
// so that allowance returns late: by a 64th of the window at first, and by a
// window at most. Only if that is not enough does it sample a few counters and
// drop the one that matters least: an idle one, then the least used, and refused
// and banned keys last. Global counters and held Concurrent slots are left alone.
package memstore

import (
	"context"
	"fmt"
	"hash/maphash"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/weir/weir/store"
)

const (
	defaultMaxBytes = 128 << 20
	minMaxBytes     = 4 << 10

	// A shard is small enough to rebuild or sweep in about 100 µs.
	bytesPerShard = 512 << 10
	maxShards     = 1 << 14
)

// A Store is a [store.Store] in memory.
type Store struct {
	shards            []shard
	ruleSeed, keySeed maphash.Seed
	clock             clock

	// The shards' tables may take half of maxBytes. Counters that do not fit in a
	// slot get what the tables leave, so that neither kind of key crowds out the other.
	maxBytes int64
	maxSlots int // of one shard

	grain       atomic.Int32 // of new marks
	mergedUntil atomic.Int64 // when the grain last returned to zero; 0 if it never left

	sweeper  sweeper
	attached atomic.Value // see sibling.Attached

	_            [64]byte // what follows is written; what precedes is read by every decision
	counterBytes atomic.Int64
	tableBytes   atomic.Int64
	trimCursor   atomic.Uint32
	coarsener    coarsener
}

// An Option configures [New].
type Option func(*Store)

// WithMaxBytes caps the store's memory. The default is 128 MiB, which holds
// about three million counters that were used once, or over a million busy ones.
// Up to about 50,000 full sliding windows are kept without making any coarser.
// New panics if n is below 4 KiB.
func WithMaxBytes(n int64) Option { return func(s *Store) { s.maxBytes = n } }

// New returns an empty store.
func New(opts ...Option) *Store {
	s := &Store{maxBytes: defaultMaxBytes, ruleSeed: maphash.MakeSeed(), keySeed: maphash.MakeSeed()}
	for _, opt := range opts {
		opt(s)
	}
	if s.maxBytes < minMaxBytes {
		panic(fmt.Sprintf("weir: memstore: the cap must be at least %d bytes, got %d; 64 MiB is 64<<20", minMaxBytes, s.maxBytes))
	}
	wanted := min(max(s.maxBytes/bytesPerShard, 1), maxShards)
	s.shards = make([]shard, 1<<(bits.Len64(uint64(wanted))-1))
	s.maxSlots = int(s.maxBytes / 2 / slotBytes / int64(len(s.shards)))
	for i := range s.shards {
		s.shards[i].store = s
	}
	s.clock.start()
	s.sweeper.due.Store(never)
	return s
}

func (s *Store) hashRule(rule string) uint64 { return maphash.String(s.ruleSeed, rule) }

func (s *Store) hash(ruleHash uint64, key string) uint64 {
	return ruleHash ^ maphash.String(s.keySeed, key)
}

func (s *Store) shardIndex(hash uint64) int { return int(hash & uint64(len(s.shards)-1)) }

func (s *Store) shardOf(hash uint64) *shard { return &s.shards[s.shardIndex(hash)] }

// Apply implements [store.Store]. It does not wait, and fails only on an op or an
// algorithm that it does not know.
func (s *Store) Apply(_ context.Context, op store.Op, charges []store.Charge) error {
	if err := checkCharges(op, charges); err != nil {
		return err
	}
	if len(charges) == 1 && op == store.Take && charges[0].Ban <= 0 {
		s.takeOne(s.hashRule(charges[0].Rule), &charges[0], nil)
		return nil
	}
	step := step{store: s, op: op, now: s.clock.Elapsed()}
	var hashBuf [16]uint64
	var heldBuf [16]int
	hashes, held := hashBuf[:0], heldBuf[:0]
	for i := range charges {
		hash := s.hash(s.hashRule(charges[i].Rule), charges[i].Key)
		hashes, held = append(hashes, hash), insertSorted(held, s.shardIndex(hash)) // one order of locking for everybody
	}
	for _, i := range held {
		s.shards[i].mu.Lock()
		step.now = s.shards[i].advance(step.now)
	}
	step.run(charges, hashes)
	for _, i := range held {
		s.shards[i].advance(step.now)
		s.shards[i].mu.Unlock()
	}
	if step.grew {
		s.trim(step.now)
	}
	return nil
}

// insertSorted adds n to a short sorted set, in less time than slices.Sort and Compact take.
func insertSorted(set []int, n int) []int {
	if slices.Contains(set, n) {
		return set
	}
	set = append(set, n)
	for i := len(set) - 1; i > 0; i-- {
		set[i-1], set[i] = min(set[i-1], set[i]), max(set[i-1], set[i])
	}
	return set
}

// Reset implements [store.Store].
func (s *Store) Reset(_ context.Context, rule, key string) (found bool, err error) {
	hash := s.hash(s.hashRule(rule), key)
	sh := s.shardOf(hash)
	sh.mu.Lock()
	defer sh.mu.Unlock()
	return sh.removeKey(hash, sh.advance(s.clock.Elapsed())), nil
}

// Report implements [store.Reporter].
func (s *Store) Report(context.Context) store.Report {
	r := store.Report{MaxBytes: s.maxBytes, Bytes: s.counterBytes.Load()}
	for i := range s.shards {
		sh := &s.shards[i]
		sh.mu.Lock()
		r.Keys += int64(sh.filled)
		r.Bytes += int64(len(sh.slots)) * slotBytes
		r.Evictions += sh.evictions
		sh.mu.Unlock()
	}
	return r
}
