package memstore

import (
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/weir/weir/internal/micros"
)

// sweepDelay is how long after a counter is whole the sweep comes, and so also
// the least time between two sweeps.
const sweepDelay = 3e6

// A sweeper frees whole counters when no traffic comes to do it. It is a timer
// that is set only while there is something to free, and holds the store weakly.
type sweeper struct {
	due   atomic.Int64
	mu    sync.Mutex
	timer *time.Timer
}

// sweepBy makes sure of a sweep soon after a time.
func (s *Store) sweepBy(at, now int64) {
	if at < s.sweeper.due.Load()-2*sweepDelay {
		s.setSweep(at+sweepDelay, now)
	}
}

func (s *Store) setSweep(due, now int64) {
	s.sweeper.mu.Lock()
	defer s.sweeper.mu.Unlock()
	if due >= s.sweeper.due.Load() {
		return
	}
	s.sweeper.due.Store(due)
	if s.sweeper.timer != nil {
		s.sweeper.timer.Stop()
	}
	ref := weak.Make(s)
	s.sweeper.timer = time.AfterFunc(micros.Duration(due-now), func() {
		if s := ref.Value(); s != nil {
			s.sweep()
		}
	})
}

func (s *Store) sweep() {
	s.sweeper.due.Store(never)
	soonest := int64(never)
	for i := range s.shards {
		sh := &s.shards[i]
		sh.mu.Lock()
		soonest = min(soonest, sh.sweep(sh.advance(s.clock.Elapsed())))
		sh.mu.Unlock()
	}
	s.refine(s.clock.Elapsed())
	s.sweepBy(soonest, s.clock.Elapsed())
}

// sweep drops whole counters, shrinks a sparse table, and returns when the
// next counter will be whole.
func (sh *shard) sweep(now int64) (soonest int64) {
	soonest = never
	for i := 0; i < len(sh.slots); {
		w := sh.slots[i].word
		expires := int64(never)
		if w.packed() {
			expires = w.expires()
		} else if w != 0 {
			expires = sh.counters.at(w.index()).expires
		}
		if expires <= now {
			sh.remove(i) // brings another slot to i
			continue
		}
		soonest = min(soonest, expires)
		i++
	}
	if sh.filled == 0 {
		sh.resize(0)
		sh.counters, sh.profiles = pages{}, nil
	} else if size := max(sh.filled*2, minSlots); size*2 < len(sh.slots) {
		sh.resize(size)
	}
	return soonest
}
