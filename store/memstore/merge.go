package memstore

import (
	"math"
	"math/bits"

	"github.com/weir/weir/internal/micros"
)

// merge leaves a sliding counter one mark for each slice.
func (c *counter) merge(g grain, now int64) {
	if len(c.listed()) == 0 {
		return
	}
	// A counter does not store its window. It expires a window after its last
	// mark, or with debt a number of windows after the mark that pays the last of
	// that. A long log's come out a 64th too long then, which errs on the late side.
	held := c.used + c.debt()
	windows := c.expires - c.slidAt(&quota{}, held)
	if windows >= micros.Max {
		return // cut short, so it does not tell
	}
	q := &quota{window: windows / int64(math.Ceil(held/c.used))}
	c.slide(q, now)

	listed, slice := c.listed(), g.slice(q.window)
	kept := listed[:0]
	for i, m := range listed {
		next := c.at
		if i+1 < len(listed) {
			next = listed[i+1].at
		}
		switch {
		case next-m.at > c.intoSlice(next, slice):
			kept = append(kept, m)
		case i+1 < len(listed):
			listed[i+1].count += m.count
		default:
			c.older -= m.count // which gives it to the newest mark
		}
	}
	c.annex.marks = c.annex.marks[:int(c.annex.head)+len(kept)]
	c.expires = c.slidAt(q, c.used+c.debt())
}

// shrink frees what c's annex does not need, and returns the change in bytes.
func (c *counter) shrink(now int64) int64 {
	before, x, listed := c.bytes(), c.annex, c.listed()
	if len(listed) == 1 {
		c.oldest = listed[0].at
	}
	if len(listed) <= 1 {
		x.marks, x.head = nil, 0
	} else if size := 1 << bits.Len(uint(len(listed)-1)); size < cap(x.marks) {
		x.marks, x.head = append(make([]mark, 0, size), listed...), 0
	}
	if x.marks == nil && x.grant == nil && !c.owes && c.pendingAt(now) == 0 {
		c.annex = nil
	}
	c.recount()
	return c.bytes() - before
}

// overdue returns how many of c's units may have left the window already, had
// their marks not been merged. They may refuse a key, but must not get it banned.
func (s *Store) overdue(c *counter, q *quota, now int64) (units float64) {
	if until := s.mergedUntil.Load(); until == 0 || now-q.window >= until || !q.slides() {
		return 0
	}
	sliceStart := now - c.intoSlice(now, coarsest.slice(q.window))
	if c.at < sliceStart {
		return c.used
	}
	if len(c.listed()) == 0 && c.oldest < sliceStart {
		return c.older
	}
	for _, m := range c.listed() {
		if m.at < sliceStart {
			units += m.count
		}
	}
	return units
}
