package figures

import (
	"hash/maphash"
	"math"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/account"
)

const buckets, ways = 256, 16 // a rule's table holds buckets × ways keys

var seed = maphash.MakeSeed()

// A table counts one rule's refusals by key, in bounded memory. It is read without its
// lock, which is for changing slots and for ageing.
//
// Each refusal is counted once: with its key if that has a slot, and otherwise in a cell
// that its hash picks. A key that loses its slot leaves its count in its cell. So no key's
// count is too high, and none is low by more than the fullest cell.
type table struct {
	buckets [buckets]bucket

	mu    sync.Mutex
	steps int
}

type bucket struct {
	slots [ways]atomic.Pointer[tracked]
	cells atomic.Pointer[[ways]tally] // nil until the slots have all been taken

	// A key gets a slot when its cell is above bar: twice what the weakest key may have.
	// A flood of keys that each come once then seldom locks or allocates.
	bar atomic.Int64
}

type tracked struct {
	hash   uint64
	dryRun bool
	reason atomic.Uint32
	seen
	tally
	quietSteps int // under the table's lock
}

func cellOf(hash uint64) uint64 { return hash / buckets % ways }

// add takes no lock, reads no clock and allocates nothing, unless the key gets a slot.
func (t *table) add(key string, dryRun bool, reason uint8, a *account.Account) {
	hash := maphash.String(seed, key)
	b := &t.buckets[hash%buckets]
	e := b.find(hash, key, dryRun)
	if e == nil {
		if cells := b.cells.Load(); cells != nil && cells[cellOf(hash)].count.Load() < b.bar.Load() {
			cells[cellOf(hash)].count.Add(1)
			return
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		if e = b.admit(hash, key, dryRun); e == nil {
			return
		}
	}
	e.count.Add(1)
	if e.note(a); e.reason.Load() != uint32(reason) {
		e.reason.Store(uint32(reason))
	}
}

func (b *bucket) find(hash uint64, key string, dryRun bool) *tracked {
	for i := range b.slots {
		if e := b.slots[i].Load(); e != nil && e.hash == hash && e.dryRun == dryRun && e.key == key {
			return e
		}
	}
	return nil
}

// admit gives the key a slot, or counts it in its cell and returns nil. It needs the table's lock.
func (b *bucket) admit(hash uint64, key string, dryRun bool) *tracked {
	if e := b.find(hash, key, dryRun); e != nil {
		return e
	}
	slot, most := b.weakest()
	if old := slot.Load(); old != nil {
		if b.cells.Load() == nil {
			b.cells.Store(new([ways]tally))
		}
		cells := b.cells.Load()
		if b.bar.Store(2 * most); cells[cellOf(hash)].count.Load() < 2*most {
			cells[cellOf(hash)].count.Add(1)
			return nil
		}
		cells[cellOf(old.hash)].add(&old.tally)
	}
	e := &tracked{hash: hash, dryRun: dryRun, seen: seen{key: strings.Clone(key)}} // key may be part of a large buffer
	slot.Store(e)
	return e
}

// weakest returns a free slot, or that of the key whose refusals can at most be the fewest.
func (b *bucket) weakest() (slot *atomic.Pointer[tracked], most int64) {
	most, cells := math.MaxInt64, b.cells.Load()
	for i := range b.slots {
		e := b.slots[i].Load()
		if e == nil {
			return &b.slots[i], 0
		}
		n := e.count.Load()
		if cells != nil {
			n += cells[cellOf(e.hash)].count.Load()
		}
		if n < most {
			slot, most = &b.slots[i], n
		}
	}
	return slot, most
}

// age is called once a step. It forgets what has left the window.
func (t *table) age() {
	t.mu.Lock()
	defer t.mu.Unlock()
	ending := t.steps / stepsPerPart % parts
	t.steps++
	starting := t.steps / stepsPerPart % parts
	for i := range t.buckets {
		b := &t.buckets[i]
		cells := b.cells.Load()
		for j := range ways {
			if cells != nil {
				cells[j].age(ending, starting)
			}
			if e := b.slots[j].Load(); e != nil {
				if e.quietSteps++; e.age(ending, starting) > 0 {
					e.quietSteps = 0
				} else if e.count.Load() == 0 {
					b.slots[j].Store(nil)
				}
			}
		}
		b.bar.Store(0)
	}
}
