package memstore

import (
	"math"
	"math/rand/v2"

	"github.com/weir/weir/store"
)

// sampleSize is how many counters compete for each eviction. Since one of any
// sample goes, new keys always get a share of a table full of worthier ones.
const sampleSize = 16

// A worth says how much it matters to keep a counter. Up to worthFull it is
// the part of the limit that is used.
type worth uint16

const (
	worthFull worth = 1 << 12

	worthRefused = 2 * worthFull
	worthBanned  = 4 * worthFull
	worthShared  = 6 * worthFull
	worthPinned  = worth(math.MaxUint16)
)

func worthOf(ch *store.Charge, q *quota, c *counter) worth {
	switch {
	case ch.Key == "" || q.algorithm == store.AlgConcurrent:
		return worthPinned
	case ch.Shared:
		return worthShared
	case ch.Verdict != store.Fits && ch.Verdict != store.Never:
		return worthRefused
	}
	if c.used >= q.capacity {
		return worthFull
	}
	return worth(c.used*(float64(worthFull-1)/q.capacity)) + 1
}

// score is c's worth, aged by how soon it would be idle anyway.
func (c *counter) score(now int64) float64 {
	if c.worth == worthPinned {
		return math.Inf(1)
	}
	left := float64(c.expires-now) / float64(max(c.expires-c.at, 1))
	if c.worth > worthFull && left > 0 {
		return float64(c.worth) + left
	}
	return float64(c.worth) * left
}

// A victim is the least worthy counter of a sample.
type victim struct {
	id    uint64
	score float64
}

func noVictim() victim { return victim{score: math.Inf(1)} }

func (v *victim) consider(id uint64, c *counter, now int64) {
	if score := c.score(now); score < v.score {
		*v = victim{id, score}
	}
}

// evict reports false if the whole sample was pinned.
func (sh *shard) evict(v victim) bool {
	if v == noVictim() {
		return false
	}
	if v.score > 0 {
		sh.evictions++
	}
	i, _ := sh.find(v.id)
	sh.remove(i)
	return true
}

// makeRoom frees a slot in a full table for a new id.
func (sh *shard) makeRoom(id uint64, now int64) {
	size := max(len(sh.slots)*4/3, minSlots)
	if len(sh.slots) < sh.store.maxSlots {
		sh.resize(min(size, sh.store.maxSlots))
		sh.store.sweepBy(now, now)
		if !sh.full() {
			return
		}
	}
	// Sampling where the new id goes keeps the table evenly filled.
	var buf counter
	v := noVictim()
	for i, seen := sh.home(id), 0; seen < sampleSize; i = sh.next(i) {
		if sh.slots[i].word != 0 {
			v.consider(sh.slots[i].id, sh.counterAt(i, &buf), now)
			seen++
		}
	}
	if !sh.evict(v) {
		sh.resize(size) // held slots are bounded by the requests in flight
	}
}

// room returns the counters' part of the cap, less a 64th for what is not
// counted, such as the unused ends of pages.
func (s *Store) room() int64 {
	return max(s.maxBytes-s.tableBytes.Load(), s.maxBytes/2) - s.maxBytes/64
}

// trim brings the counters within their room: it makes them coarser, and then
// evicts until a round of the shards finds nothing to evict. It locks one shard
// at a time.
func (s *Store) trim(now int64) {
	room := s.room()
	// Starting early spreads the work over many decisions.
	if s.counterBytes.Load() <= room-room/8 || !s.coarsen(room, now) {
		return
	}
	for misses := 0; s.counterBytes.Load() > room && misses < min(len(s.shards), sampleSize); {
		sh := s.shardOf(uint64(s.trimCursor.Add(1)))
		sh.mu.Lock()
		now = sh.advance(now)
		v := noVictim()
		// A shard with little to choose from is spared: its sample would be too small.
		if n := sh.counters.len(); n > 1 && sh.counterBytes > s.maxBytes/4/int64(len(s.shards)) {
			// Neighbours are quick to fetch, and removals keep them shuffled.
			first := rand.IntN(n)
			for i := first; i < first+min(sampleSize, n); i++ {
				v.consider(sh.counters.ids[i%n], sh.counters.at(i%n), now)
			}
		}
		if misses++; sh.evict(v) {
			misses = 0
		}
		sh.mu.Unlock()
	}
}
