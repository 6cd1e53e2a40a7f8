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

	mu   sync.Mutex
	sets map[string]*Set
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
		if err := check(e.Limits); err != nil {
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
		err = set.check(e.Limits)
	}
	if err != nil {
		t.ignore(record.ID, err)
		return
	}
	set.put(record.ID, e)
	t.changed()
	if e != nil && !e.Expires.IsZero() {
		e.timer = time.AfterFunc(time.Until(e.Expires), func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			if set.byID[record.ID] == e {
				set.put(record.ID, nil)
				t.changed()
			}
		})
	}
}

// Live returns the overrides in force, by ID. They must not be changed.
func (t *Table) Live() map[string]*Entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	live := map[string]*Entry{}
	for _, set := range t.sets {
		for id, e := range set.byID {
			if e.live() {
				live[id] = e
			}
		}
	}
	return live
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
