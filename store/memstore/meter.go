package memstore

import "github.com/weir/weir/store"

// A Meter is one rule's short way into a Store, which also counts the answers.
// Package core uses it for a policy of one limit; programs need not.
type Meter struct {
	store    *Store
	ruleHash uint64

	// Each count is under its shard's lock, which spares an atomic operation.
	taken, refused []uint64
}

// Meter returns a new meter for a rule.
func (s *Store) Meter(rule string) *Meter {
	return &Meter{s, s.hashRule(rule), make([]uint64, len(s.shards)), make([]uint64, len(s.shards))}
}

// Take is [Store.Apply] of [store.Take] for one charge of the rule, which has no Ban.
func (m *Meter) Take(ch *store.Charge) {
	s := m.store
	step := step{store: s, op: store.Take, now: s.clock.Elapsed()}
	hash := s.hash(m.ruleHash, ch.Key)
	i := s.shardIndex(hash)
	step.lock(i)
	switch step.count(ch, hash, true); {
	case m.taken == nil: // Apply's own meter
	case ch.Taken:
		m.taken[i]++
	default:
		m.refused[i]++
	}
	s.shards[i].mu.Unlock()
	if step.grew {
		s.trim(step.now)
	}
}

// Counts returns how many charges m has taken and refused.
func (m *Meter) Counts() (taken, refused uint64) {
	for i := range m.store.shards {
		sh := &m.store.shards[i]
		sh.mu.Lock()
		taken, refused = taken+m.taken[i], refused+m.refused[i]
		sh.mu.Unlock()
	}
	return taken, refused
}
