package memstore

import "github.com/weir/weir/store"

// A Meter is one rule's short way into a Store, which also counts the answers.
// Package core uses it for a policy of one limit; programs need not.
type Meter struct {
	store    *Store
	ruleHash uint64
	tallies  []tally // by shard, and under its lock, which spares an atomic operation
}

type tally struct{ taken, refused uint64 }

func (t *tally) add(more tally) { t.taken, t.refused = t.taken+more.taken, t.refused+more.refused }

// Meter returns a new meter for a rule.
func (s *Store) Meter(rule string) *Meter {
	return &Meter{s, s.hashRule(rule), make([]tally, len(s.shards))}
}

// Take is [Store.Apply] of [store.Take] for one charge of the rule, which has no Ban.
func (m *Meter) Take(ch *store.Charge) { m.store.takeOne(m.ruleHash, ch, m) }

// takeOne has nothing to order, and nothing to look at first. m may be nil.
func (s *Store) takeOne(ruleHash uint64, ch *store.Charge, m *Meter) {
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
func (sh *shard) seat(m *Meter, i int) {
	if sh.meter != nil {
		sh.meter.tallies[i].add(sh.tally)
	}
	sh.meter, sh.tally = m, tally{}
}

// Counts returns how many charges m has taken and refused.
func (m *Meter) Counts() (taken, refused uint64) {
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
