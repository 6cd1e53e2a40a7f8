package figures

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/internal/watch"
)

// nearTables are one rule's. Quotas are apart, or short bursts would crowd them out.
type nearTables struct{ rates, quotas nearTable }

const (
	nearKeys = 32

	// A table considers so many new keys in a step, which bounds what a crowd costs.
	newKeysPerStep = 4096
)

// A nearTable holds the keys that have used the largest share of a limit.
type nearTable struct {
	bar atomic.Int64 // the least rank in a full table; a request with no larger share takes no lock

	mu      sync.Mutex
	newKeys int // in this step
	keys    map[string]*nearKey
}

type nearKey struct {
	seen
	Usage // but for its Anchor; like the rest, under the table's lock

	anchor time.Time
	quiet  int // steps
}

// addNear is the hook.
func (r *Recorder) addNear(n watch.Near) {
	tables := loadOrMake[nearTables](&r.near, n.Rule)
	t, share := &tables.rates, shareOf(n.Capacity, n.Remaining)
	if limitset.IsQuota(n.Limit) {
		t = &tables.quotas
	}
	if share <= t.bar.Load() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	key, usage := cmp.Or(n.Key, keytext.Global), Usage{Limit: n.Limit, Capacity: n.Capacity, Remaining: n.Remaining, ResetAfter: n.ResetAfter.Seconds()}
	e := t.keys[key]
	if e == nil {
		if e = t.admit(key, usage.rank()); e == nil {
			return
		}
	} else if e.Limit.Window() != n.Limit.Window() && e.share() > share {
		return // it is nearer to another of its limits
	}
	e.Usage, e.anchor, e.quiet = usage, n.Anchor, 0
	e.note(n.Account)
}

// admit returns a new entry, or nil if the table is full of keys that are as near. It needs t.mu.
func (t *nearTable) admit(key string, rank int64) *nearKey {
	if t.newKeys++; t.newKeys > newKeysPerStep {
		t.bar.Store(math.MaxInt64)
		return nil
	}
	if t.keys == nil {
		t.keys = map[string]*nearKey{}
	}
	if len(t.keys) >= nearKeys {
		var least *nearKey
		for _, e := range t.keys {
			if least == nil || e.rank() < least.rank() {
				least = e
			}
		}
		if t.bar.Store(least.rank()); rank <= least.rank() {
			return nil
		}
		delete(t.keys, least.key)
	}
	e := &nearKey{seen: seen{key: strings.Clone(key)}}
	t.keys[e.key] = e
	return e
}

// age forgets a key when its allowance is back. One that has none left is no longer news after the window.
func (t *nearTable) age() {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.keys, func(_ string, e *nearKey) bool {
		e.quiet++
		return e.seconds() > e.ResetAfter || e.Remaining == 0 && e.quiet > steps
	})
	t.newKeys = 0
	t.bar.Store(0)
}

// seconds returns how long the key has been quiet at least.
func (e *nearKey) seconds() float64 { return float64(max(e.quiet-1, 0)) * Step.Seconds() }

// eachNear visits the keys that are nearest to one of a rule's rates, and to a quota.
func (r *Recorder) eachNear(rule string, visit func(*nearTable, *nearKey, Near)) {
	found, _ := r.near.Load(rule)
	inner, err := r.inside.Rule(rule)
	tables, ok := found.(*nearTables)
	if !ok || err != nil {
		return
	}
	for _, t := range []*nearTable{&tables.rates, &tables.quotas} {
		t.mu.Lock()
		keys := slices.SortedFunc(maps.Values(t.keys), func(a, b *nearKey) int { return cmp.Compare(b.rank(), a.rank()) })
		for _, e := range keys[:min(Listed, len(keys))] {
			n := Near{e.client(inner), e.Usage, e.seconds()}
			n.Anchor, n.ResetAfter = anchorOf(e.anchor), e.ResetAfter-n.Quiet
			visit(t, e, n)
		}
		t.mu.Unlock()
	}
}
