package memstore

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/store"
)

// A grain says how coarsely a store keeps its sliding counters. The zero grain
// is each limit's own. At the others, a counter's time is cut into slices from
// its birth on, and the requests of one slice share a mark with the time of the
// latest. So allowance returns up to a slice late, and never early.
//
// A slice of one grain is exactly two of the grain before. However often marks
// are merged, a request therefore stays in its slice of the coarsest grain, and
// a key that is always active still gets its allowance back.
type grain int32

// At coarsest a slice is a window. That leaves two marks, which need no annex.
const coarsest grain = 7

func (g grain) slice(window int64) int64 { return max(window>>(coarsest-1), 1) << (g - 1) }

// grainFor spares global counters, which are few and serve everybody.
func (s *Store) grainFor(ch *store.Charge) grain {
	if ch.Key == "" {
		return 0
	}
	return grain(s.grain.Load())
}

// stepWork is about how many counters and marks a step visits under a shard's lock.
const stepWork = 512

// A coarsener goes round the counters, a step at a time, while memory is short.
// Each round has a coarser grain than the one before.
type coarsener struct {
	mu    sync.Mutex // taken before a shard's
	shard int        // the one that the round is in
	left  int        // how many of its counters are still to visit; 0 before the first

	spent atomic.Bool // a round at the coarsest grain is complete
}

// coarsen takes one step, and more while the counters exceed their room and
// there is something to gain. It reports whether there no longer is.
func (s *Store) coarsen(room, now int64) (spent bool) {
	co := &s.coarsener
	if !co.mu.TryLock() {
		if spent = co.spent.Load(); spent || s.counterBytes.Load() <= room {
			return spent // somebody else is at it
		}
		co.mu.Lock()
	}
	defer co.mu.Unlock()
	for more := true; more; more = !co.spent.Load() && s.counterBytes.Load() > room {
		g := grain(s.grain.Load())
		if co.shard == 0 && co.left == 0 && g < coarsest {
			g++
			s.mergedUntil.Store(never)
			s.grain.Store(int32(g))
		}
		if co.left = s.shards[co.shard].coarsen(g, co.left, now); co.left == 0 {
			if co.shard = (co.shard + 1) % len(s.shards); co.shard == 0 && g == coarsest {
				co.spent.Store(true)
			}
		}
	}
	return co.spent.Load()
}

// refine makes the grain finer by a step for each doubling that the counters have room for.
func (s *Store) refine(now int64) {
	co := &s.coarsener
	co.mu.Lock()
	defer co.mu.Unlock()
	g, steps := s.grain.Load(), bits.Len64(uint64(s.room()/(s.counterBytes.Load()+1)))-1
	if g == 0 || steps <= 0 {
		return
	}
	co.shard, co.left = 0, 0
	co.spent.Store(false)
	s.grain.Store(max(g-int32(steps), 0))
	if s.grain.Load() == 0 {
		s.mergedUntil.Store(now)
	} else {
		s.sweepBy(now, now) // to look again
	}
}

// coarsen visits some of the first so many counters, and returns how many are
// left. It goes backwards, since a removal fills its gap from the end.
func (sh *shard) coarsen(g grain, left int, now int64) int {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	now = sh.advance(now)
	n := sh.counters.len()
	if sh.counterBytes == int64(n)*baseBytes {
		return 0 // no counter has an annex
	}
	if left == 0 || left > n {
		left = n
	}
	for work := 0; left > 0 && work < stepWork; work++ {
		left--
		switch c := sh.counters.at(left); {
		case c.expires <= now:
			i, _ := sh.find(sh.counters.ids[left])
			sh.remove(i)
			work += 16
		case c.annex != nil && c.worth != worthPinned:
			work += 16 + len(c.listed())
			c.merge(g, now)
			sh.addBytes(c.shrink(now))
		}
	}
	return left
}
