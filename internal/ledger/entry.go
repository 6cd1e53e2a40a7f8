package ledger

import (
	"math"
	"slices"
	"unique"
	"unsafe"

	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

// An entry is what this instance knows of one counter, and what it owes for it.
// Times are microseconds on the ledger's clock. They and amounts are float64, so
// that a bucket needs no rounding. Its size is what lets a million fit in the cap.
//
// A window's usage is marks, for what this instance served, and others, for the
// rest. The store does not say when the rest was used, so it is taken to come back
// all at once, when the counter is idle. That is late, and never early.
//
// A bucket's usage is the time that it needs to refill. It has at most one mark,
// for what was served without the store. A ban is an entry of an Unlimited limit.
type entry struct {
	next  *entry // in its chain
	key   store.Digest
	terms unique.Handle[terms] // zero once the entry has been dropped

	others float64
	until  float64 // when the store said that the counter is idle, or the ban over
	synced float64 // when it said so; 0 if it never has

	served float64 // without the store, since it last decided
	left   float64 // when that began

	inline [1]mark
	annex  *annex
	label  [16]byte // see setLabel
}

// terms are what the entries of one rule and limit have in common.
type terms struct {
	rule   string
	limit  store.Limit
	shared bool
}

// A mark is cost that comes back at one time. The store is owed count - paid.
type mark struct {
	until, count, paid float64
	receipt            int64 // the store's, for what was paid
}

// An annex holds what most entries never need.
type annex struct {
	marks   []mark // in place of the inline one, earliest first
	refusal *refusal
	period  *period
	pending float64 // what was served without the store, and is yet to be settled
	key     string  // while a store that does not go by digests is owed
}

// A kind says how usage comes back.
type kind uint8

const (
	uncounted kind = iota // slots, and limits of 0
	sliding               // each mark after its own window
	fixed                 // all at the window's end
	bucket                // at a steady rate
	ban
)

func kindOf(l store.Limit) kind {
	switch a := l.Algorithm(); {
	case a == store.AlgUnlimited:
		return ban
	case l.Count() == 0:
		return uncounted
	case a == store.AlgSlidingWindow, a == store.AlgSlidingLog:
		return sliding
	case a == store.AlgFixedWindow, a == store.AlgCalendar:
		return fixed
	case a == store.AlgTokenBucket, a == store.AlgLeakyBucket:
		return bucket
	}
	return uncounted
}

func (e *entry) limit() store.Limit { return e.terms.Value().limit }
func (e *entry) kind() kind         { return kindOf(e.limit()) }
func (e *entry) window() float64    { return span(e.limit().Window()) }
func (e *entry) dropped() bool      { return e.terms == unique.Handle[terms]{} }

// pace returns how much comes back in a microsecond, on average.
func (e *entry) pace() float64 { return float64(e.limit().Count()) / e.window() }

func (e *entry) extended() *annex {
	if e.annex == nil {
		e.annex = new(annex)
	}
	return e.annex
}

func (e *entry) pending() float64 {
	if e.annex == nil {
		return 0
	}
	return e.annex.pending
}

func (e *entry) marks() []mark {
	switch {
	case e.annex != nil && e.annex.marks != nil:
		return e.annex.marks
	case e.inline[0].until == 0:
		return e.inline[:0]
	}
	return e.inline[:]
}

func (e *entry) setMarks(marks []mark) {
	if len(marks) > 1 {
		e.extended().marks, e.inline[0] = marks, mark{}
		return
	}
	var inline [1]mark
	copy(inline[:], marks)
	if e.inline = inline; e.annex != nil {
		e.annex.marks = nil
	}
}

// markFrom returns the first mark that comes back at t or later, or nil. That is
// where the cost of a mark at t is now, since marks merge into the later one.
func (e *entry) markFrom(t float64) *mark {
	marks := e.marks()
	for i := range marks {
		if marks[i].until >= t || e.kind() != sliding {
			return &marks[i]
		}
	}
	return nil
}

// addMark adds cost to a window. As in the stores, a large sliding window merges
// the marks of one slice. Paid and unpaid cost stay apart, for the receipt's sake.
// It returns when the cost comes back, which is different for each mark.
func (e *entry) addMark(m mark) (until float64) {
	marks := e.marks()
	if n := len(marks); n > 0 {
		last, l := &marks[n-1], e.limit()
		slice := float64(micros.Slice(false, int64(l.Count()), micros.Of(l.Window())))
		m.until = max(m.until, last.until)
		if e.kind() == fixed || math.Floor(last.until/slice) == math.Floor(m.until/slice) && (last.paid == 0) == (m.paid == 0) {
			last.until, last.count, last.paid = m.until, last.count+m.count, last.paid+m.paid
			return m.until
		}
		m.until = max(m.until, last.until+1)
	}
	e.setMarks(append(marks, m))
	return m.until
}

// trim drops the marks that have come back. A bucket's stays until it is paid.
func (e *entry) trim(now float64) {
	marks, gone := e.marks(), 0
	for gone < len(marks) && marks[gone].until <= now && (e.kind() != bucket || !e.owes()) {
		gone++
	}
	if gone > 0 {
		e.setMarks(slices.Delete(marks, 0, gone))
	}
}

// own returns what a window's marks hold at t, and how much of that is paid.
func (e *entry) own(t float64) (count, paid float64) {
	for _, m := range e.marks() {
		if m.until > t {
			count, paid = count+m.count, paid+m.paid
		}
	}
	return count, paid
}

// used returns what the counter holds at t, if nothing more is charged.
func (e *entry) used(t float64) float64 {
	if e.kind() == bucket {
		return max(e.idleAt()-t, 0) * e.pace()
	}
	used, _ := e.own(t)
	if e.until > t {
		used += e.others
	}
	return used
}

func (e *entry) idleAt() float64 {
	if marks := e.marks(); len(marks) > 0 {
		return max(e.until, marks[len(marks)-1].until)
	}
	return e.until
}

func (e *entry) owes() bool {
	return slices.ContainsFunc(e.marks(), func(m mark) bool { return m.count != m.paid })
}

// owed returns the charges and refunds that the store is owed, added up.
func (e *entry) owed(now float64) (amount float64) {
	for _, m := range e.marks() {
		if m.until > now {
			amount += math.Abs(m.count - m.paid)
		}
	}
	return amount
}

// compact frees what e no longer needs.
func (e *entry) compact(now float64) {
	x := e.annex
	if x == nil {
		return
	}
	if x.refusal != nil && x.refusal.until <= now {
		x.refusal = nil
	}
	if x.marks == nil && x.refusal == nil && x.period == nil && x.pending == 0 && x.key == "" {
		e.annex = nil
	}
}

func (e *entry) bytes() int64 {
	size := unsafe.Sizeof(*e)
	if x := e.annex; x != nil {
		size += unsafe.Sizeof(*x) + uintptr(cap(x.marks))*unsafe.Sizeof(mark{}) + uintptr(len(x.key))
		if x.refusal != nil {
			size += unsafe.Sizeof(*x.refusal)
		}
		if x.period != nil {
			size += unsafe.Sizeof(*x.period)
		}
	}
	return int64(size)
}
