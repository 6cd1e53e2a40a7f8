package memstore

import (
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/store"
)

func init() {
	sibling.NewMeter = func(memory store.Store, rule string) sibling.Meter {
		s := memory.(*Store)
		return &meter{s, s.hashRule(rule), make([]tally, len(s.shards))}
	}
	sibling.Attached = func(memory store.Store) *atomic.Value { return &memory.(*Store).attached }
}

// A meter is a [sibling.Meter].
type meter struct {
	store    *Store
	ruleHash uint64
	tallies  []tally // by shard, and under its lock, which spares an atomic operation
}

type tally struct{ taken, refused uint64 }

func (t *tally) add(more tally) { t.taken, t.refused = t.taken+more.taken, t.refused+more.refused }

func (m *meter) Take(key string, limit *store.Limit, shared bool) (store.Verdict, int, time.Duration, time.Duration, int64) {
	var ch store.Charge
	ch.Key, ch.Limit, ch.Cost, ch.Shared = key, *limit, 1, shared
	m.store.takeOne(m.ruleHash, &ch, m)
	return ch.Verdict, ch.Remaining, ch.RetryAfter, ch.ResetAfter, ch.UnixMicro
}

func (m *meter) TakeQuota(key string, limit *store.Limit, shared bool) store.Result {
	var ch store.Charge
	ch.Key, ch.Limit, ch.Cost, ch.Shared = key, *limit, 1, shared
	m.store.takeOne(m.ruleHash, &ch, m)
	return ch.Result
}

// takeOne has nothing to order, and nothing to look at first. m may be nil.
func (s *Store) takeOne(ruleHash uint64, ch *store.Charge, m *meter) {
	step := step{store: s, op: store.Take, now: s.clock.Elapsed()}
	hash := s.hash(ruleHash, ch.Key)
	i := s.shardIndex(hash)
	sh := &s.shards[i]
	sh.mu.Lock()
	step.now = sh.advance(step.now)
	if step.count(ch, hash, true); m != nil {
		if sh.meter != m {
			sh.seat(m, i)
		}
		if ch.Taken {
			sh.tally.taken++
		} else {
			sh.tally.refused++
		}
	}
	sh.mu.Unlock()
	if step.grew {
		s.trim(step.now)
	}
}

// seat hands the last meter what it has counted in shard i, and starts on m's tally.
func (sh *shard) seat(m *meter, i int) {
	if sh.meter != nil {
		sh.meter.tallies[i].add(sh.tally)
	}
	sh.meter, sh.tally = m, tally{}
}

func (m *meter) Counts() (taken, refused uint64) {
	var total tally
	for i := range m.tallies {
		sh := &m.store.shards[i]
		sh.mu.Lock()
		sh.seat(m, i)
		total.add(m.tallies[i])
		sh.mu.Unlock()
	}
	return total.taken, total.refused
}
