package memstore

import (
	"math"
	"slices"

	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

// The sliding window and the sliding log are one algorithm: a list of marks,
// each of which leaves exactly one window after its time. They differ in how
// close two requests must be to share a mark.

func (q *quota) slides() bool {
	return q.algorithm == store.AlgSlidingWindow || q.algorithm == store.AlgSlidingLog
}

func (q *quota) slice() int64 {
	if q.grain > 0 {
		return q.grain.slice(q.window)
	}
	return micros.Slice(q.algorithm == store.AlgSlidingLog, int64(q.n), q.window)
}

func (q *quota) debtSlice() int64 {
	return micros.DebtSlice(q.algorithm == store.AlgSlidingLog, int64(q.n), q.window)
}

// intoSlice returns how far into its slice a time is. Slices run both ways from c's birth.
func (c *counter) intoSlice(at, slice int64) int64 {
	into := (at - c.born) % slice
	if into < 0 {
		into += slice
	}
	return into
}

func (c *counter) newest() mark { return mark{c.at, c.used - c.older} }

// listed returns the marks in the annex.
func (c *counter) listed() []mark {
	if c.annex == nil {
		return nil
	}
	return c.annex.marks[c.annex.head:]
}

// slide drops the marks that have left the window. Debt takes their place as
// they go, and so is paid off at the limit's own pace.
func (c *counter) slide(q *quota, now int64) {
	for c.used > 0 {
		first, listed := mark{c.oldest, c.older}, c.listed()
		if len(listed) > 0 {
			first = listed[0]
		} else if c.older == 0 {
			first = c.newest()
		}
		if c.oldest = first.at; first.at+q.window > now {
			return
		}
		if len(listed) > 0 {
			c.annex.head++
		}
		c.used, c.older = c.used-first.count, max(c.older-first.count, 0)
		if paid := min(c.debt(), first.count); paid > 0 {
			c.setDebt(c.debt() - paid)
			c.record(first.at+q.window, paid, q.debtSlice())
		}
	}
}

// record adds count at a time. A shared mark takes the later time, so that
// allowance never returns early.
func (c *counter) record(at int64, count float64, slice int64) {
	if at-c.at > c.intoSlice(at, slice) { // the newest mark is in an earlier slice
		c.closeMark()
	}
	c.at = at
	c.used += count
}

// closeMark makes the newest mark one of the older ones.
func (c *counter) closeMark() {
	switch newest := c.newest(); {
	case newest.count == 0:
	case c.older == 0:
		c.oldest = c.at
	default:
		x := c.listAll()
		if len(x.marks) == cap(x.marks) && int(x.head) > len(x.marks)/8 {
			x.marks, x.head = slices.Delete(x.marks, 0, int(x.head)), 0
		}
		x.marks = append(x.marks, newest)
	}
	c.older = c.used
}

// listAll returns the annex, with every older mark in it. There must be one.
func (c *counter) listAll() *annex {
	x := c.extended()
	if int(x.head) == len(x.marks) {
		x.marks, x.head = append(slices.Grow(x.marks[:0], 2), mark{c.oldest, c.older}), 0
	}
	return x
}

// slidAt returns when so many units will have left. While there is debt, the
// same marks leave again in each further window.
func (c *counter) slidAt(q *quota, units float64) int64 {
	var rounds float64
	if units > c.used {
		rounds = math.Floor((units - 1) / c.used)
		units -= rounds * c.used
	}
	at := c.at
	if units <= c.older {
		at = c.oldest
		for _, m := range c.listed() {
			if units -= m.count; units <= 0 {
				at = m.at
				break
			}
		}
	}
	round := *q
	if c.owes {
		round.window += q.debtSlice() - 1
	}
	return at + round.windows(rounds+1)
}
