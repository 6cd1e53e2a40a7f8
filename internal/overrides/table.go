// Package overrides holds the limits that operators set at run time. An override
// travels between instances as a [store.Record], and a [Table] turns the records
// into something that a request can look up without a lock.
package overrides

import (
	"log/slog"
	"sync"
	"time"

	"github.com/weir/weir/store"
)

// A Table holds the overrides of every rule, also of rules that are yet to be
// declared. It is safe for concurrent use.
type Table struct {
	log     *slog.Logger
	changed func()

	mu        sync.Mutex
	sets      map[string]*Set
	publisher Publisher
}

// NewTable returns an empty table. It calls changed whenever an override begins or ends.
func NewTable(log *slog.Logger, changed func()) *Table {
	return &Table{log: log, changed: changed, sets: map[string]*Set{}}
}

// Declare returns a rule's overrides. Those whose limits fail the check, now or
// later, are logged and left out.
func (t *Table) Declare(rule string, check func([]store.Limit) error) *Set {
	t.mu.Lock()
	defer t.mu.Unlock()
	set := t.setOf(rule)
	set.check = check
	for id, e := range set.byID {
		if err := e.checkBy(check); err != nil {
			t.ignore(id, err)
			set.put(id, nil)
		}
	}
	return set
}

// Apply sets or clears an override, from this instance or another.
func (t *Table) Apply(record store.Record) {
	rule, e, err := decode(record)
	t.mu.Lock()
	defer t.mu.Unlock()
	set := t.setOf(rule)
	if err == nil && e != nil && set.check != nil {
		err = e.checkBy(set.check)
	}
	if err != nil {
		t.ignore(record.ID, err)
		return
	}
	t.put(set, record.ID, e)
}

// put keeps e, which may be nil, until it ends. It needs t.mu.
func (t *Table) put(set *Set, id string, e *Entry) {
	set.put(id, e)
	t.changed()
	if e == nil || e.Expires.IsZero() {
		return
	}
	e.timer = time.AfterFunc(time.Until(e.Expires), func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if set.byID[id] != e {
			return
		}
		back := e.Covers()
		if t.put(set, id, back); back != nil {
			go t.uncover(set, back, time.Second)
		}
	})
}

// Live returns the overrides in force, by ID. They must not be changed.
func (t *Table) Live() map[string]*Entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	live := map[string]*Entry{}
	for _, set := range t.sets {
		for id, e := range set.byID {
			if e = e.inForce(); e != nil {
				live[id] = e
			}
		}
	}
	return live
}

// Wide returns a rule's overrides in force by plan, with that for all keys under "".
func (t *Table) Wide(rule string) map[string]*Entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	wide := map[string]*Entry{}
	if set := t.sets[rule]; set != nil && set.plans.Load() != nil {
		for plan, e := range *set.plans.Load() {
			if e = e.inForce(); e != nil {
				wide[plan] = e
			}
		}
	}
	return wide
}

// Find returns the override in force that has an ID, or nil.
func (t *Table) Find(id string) *Entry {
	rule, _, _ := decode(store.Record{ID: id})
	t.mu.Lock()
	defer t.mu.Unlock()
	if set := t.sets[rule]; set != nil {
		return set.byID[id].inForce()
	}
	return nil
}

// checkBy drops what is under a block if that fails the check, and keeps the block.
func (e *Entry) checkBy(check func([]store.Limit) error) error {
	if e.under != nil && check(e.under.Limits) != nil {
		e.under = nil
	}
	return check(e.Limits)
}

func (t *Table) setOf(rule string) *Set {
	if t.sets[rule] == nil {
		t.sets[rule] = &Set{byID: map[string]*Entry{}}
	}
	return t.sets[rule]
}

func (t *Table) ignore(id string, err error) {
	t.log.Error("weir: ignoring an override", "id", id, "error", err)
}
