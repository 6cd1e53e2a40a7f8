package overrides

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/weir/weir/store"
)

// A Set holds one rule's overrides. Decisions read it without a lock;
// a change holds the Table's, and copies only the small part that it touches.
type Set struct {
	check func([]store.Limit) error // nil until the rule is declared
	byID  map[string]*Entry
	count atomic.Int64
	keys  atomic.Pointer[[keyBuckets]atomic.Pointer[[]keyEntry]]
	plans atomic.Pointer[map[string]*Entry] // "" is for all keys
}

const keyBuckets = 1 << 13

type keyEntry struct {
	filter uint32
	*Entry
}

// Empty reports whether the rule has no override.
func (s *Set) Empty() bool { return s.count.Load() == 0 }

// ForKey returns the override for a key, or nil.
func (s *Set) ForKey(key string) *Entry {
	if s.Empty() || s.keys.Load() == nil {
		return nil
	}
	return s.findKey(key)
}

func (s *Set) findKey(key string) *Entry {
	filter := FilterOf(key)
	if bucket := s.keys.Load()[filter%keyBuckets].Load(); bucket != nil {
		for _, o := range *bucket {
			if o.filter == filter && o.isFor(key) {
				return o.inForce()
			}
		}
	}
	return nil
}

// ForPlan returns the override for a plan, or else that for all keys, or nil.
func (s *Set) ForPlan(plan string) *Entry {
	if plans := s.plans.Load(); plans != nil {
		return findPlan(*plans, plan)
	}
	return nil
}

func findPlan(plans map[string]*Entry, plan string) *Entry {
	for _, name := range [...]string{plan, ""} {
		if o := plans[name].inForce(); o != nil {
			return o
		}
	}
	return nil
}

// put replaces the override with an id by o, which may be nil.
func (s *Set) put(id string, o *Entry) {
	old := s.byID[id]
	if old != nil && old.timer != nil {
		old.timer.Stop()
	}
	target := o
	if s.byID[id] = o; o == nil {
		target = old
		delete(s.byID, id)
	}
	s.count.Store(int64(len(s.byID)))
	switch {
	case target == nil:
	case target.Digest != "":
		if s.keys.Load() == nil {
			s.keys.Store(new([keyBuckets]atomic.Pointer[[]keyEntry]))
		}
		slot := &s.keys.Load()[target.Filter%keyBuckets]
		var bucket []keyEntry
		if p := slot.Load(); p != nil {
			bucket = slices.DeleteFunc(slices.Clone(*p), func(k keyEntry) bool { return k.Entry == old })
		}
		if o != nil {
			bucket = append(bucket, keyEntry{o.Filter, o})
		}
		slot.Store(&bucket)
	default:
		plans := map[string]*Entry{}
		if p := s.plans.Load(); p != nil {
			plans = maps.Clone(*p)
		}
		if plans[target.Plan] = o; o == nil {
			delete(plans, target.Plan)
		}
		s.plans.Store(&plans)
	}
}
