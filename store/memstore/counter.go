package memstore

import (
	"math"
	"unsafe"

	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

const never = math.MaxInt64

// A counter is the state of any algorithm, or of a ban, in one cache line. Times
// are microseconds on the store's clock. Amounts are float64, as in the Lua twin
// of each algorithm.
type counter struct {
	at      int64 // the newest mark, the window's start or the last refill
	expires int64 // when it is idle again
	born    int64 // when it was last idle; an earlier charge is not in it
	used    float64

	// A sliding counter's newest mark is (at, used-older). If it has just one
	// more, that may be (oldest, older) rather than in the annex.
	older  float64
	oldest int64 // no mark is earlier

	annex *annex
	tag   uint32
	worth worth
	owes  bool // the annex has debt
	grown bool // the annex may be larger than its shard has counted
}

// An annex holds what many counters never need.
type annex struct {
	debt    float64 // settled cost that did not fit
	pending pending
	reach   int64  // how long before its birth a charge may still get a refund
	marks   []mark // from head on, oldest first
	grant   *grant
	head    int32
	counted int32 // bytes
}

// A mark is count units that leave a sliding window together.
type mark struct {
	at    int64
	count float64
}

// extended returns the annex, for a change.
func (c *counter) extended() *annex {
	if c.grown = true; c.annex == nil {
		c.annex = new(annex)
	}
	return c.annex
}

func (c *counter) debt() float64 {
	if !c.owes {
		return 0
	}
	return c.annex.debt
}

func (c *counter) setDebt(debt float64) {
	if c.owes = debt > 0; c.owes {
		c.extended().debt = debt
	}
}

// renew starts a new life of c, in which no earlier charge has a part.
func (c *counter) renew(born int64) {
	if c.born = born; c.annex != nil {
		c.annex.pending, c.annex.reach = pending{}, 0
	}
}

// holds reports whether the charge with a receipt was made in this life of c.
func (c *counter) holds(receipt int64) bool {
	return receipt >= c.born || c.annex != nil && receipt >= c.born-c.annex.reach
}

// clone returns a copy that may be changed, but for its marks.
func (c *counter) clone() *counter {
	clone := *c
	if c.annex != nil {
		clone.annex = new(*c.annex)
	}
	return &clone
}

// baseBytes is a counter and its id, with the room that is kept spare for ids.
const baseBytes = int64(unsafe.Sizeof(counter{})) + 12

// annexBytes is rounded up, as the allocator does.
const annexBytes = (unsafe.Sizeof(annex{}) + 15) &^ 15

// bytes returns what c's shard has counted for it.
func (c *counter) bytes() int64 {
	if c.annex == nil {
		return baseBytes
	}
	return baseBytes + int64(c.annex.counted)
}

// recount brings bytes up to date, and returns the change.
func (c *counter) recount() int64 {
	before := c.bytes()
	if c.grown = false; c.annex != nil {
		c.annex.counted = int32(annexBytes + uintptr(cap(c.annex.marks))*unsafe.Sizeof(mark{}))
		if c.annex.grant != nil {
			c.annex.counted += int32(unsafe.Sizeof(grant{}))
		}
	}
	return c.bytes() - before
}

// A quota is a limit in the units that the algorithms use.
type quota struct {
	algorithm   store.Algorithm
	n, capacity float64
	window      int64
	grain       grain
}

func quotaOf(l store.Limit) quota {
	return quota{l.Algorithm(), float64(l.Count()), float64(l.Capacity()), micros.Of(l.Window()), 0}
}

// banTag is the tag of a ban, which has neither algorithm nor window.
const banTag = 0

// tag tells the counters of one rule and key apart.
func (q *quota) tag() uint32 {
	return uint32((uint64(q.window)<<3|uint64(q.algorithm))*0x9e3779b97f4a7c15>>32) | 1
}

// A standing is a counter's answer to a cost.
type standing struct {
	verdict     store.Verdict
	left        float64 // negative when overdrawn
	wait, delay int64
}

// check brings c up to now and says whether cost fits.
func (c *counter) check(q *quota, now int64, cost float64, maxWait int64, b *bucket) standing {
	switch q.algorithm {
	case store.AlgFixedWindow:
		c.roll(q, now)
	case store.AlgTokenBucket:
		return b.check(c, q, now, cost)
	case store.AlgLeakyBucket:
		return b.checkTurn(c, q, now, maxWait)
	case store.AlgConcurrent:
		return c.checkSlot(q)
	case store.AlgSlidingWindow, store.AlgSlidingLog:
		if now >= c.oldest+q.window {
			c.slide(q, now)
		}
	default:
		return standing{verdict: store.Never} // Apply has made that an error
	}
	s := standing{left: q.n - c.used - c.debt()}
	if cost > s.left {
		s.verdict = store.Exceeded
		if cost <= q.n {
			s.wait = c.freedAt(q, cost-s.left) - now
		}
	}
	return s
}

// freedAt returns when a window will have let go of so many units.
func (c *counter) freedAt(q *quota, units float64) int64 {
	if q.algorithm == store.AlgFixedWindow {
		return c.rolledAt(q, units)
	}
	return c.slidAt(q, units)
}

// add charges a checked counter.
func (c *counter) add(q *quota, now int64, cost float64) {
	if q.slides() {
		c.record(now, cost, q.slice())
	} else {
		c.used += cost
	}
}

// setExpiry must follow each change of a checked counter.
func (c *counter) setExpiry(q *quota, now int64) {
	switch {
	case c.used <= 0 && !c.owes:
		c.expires = now
	case q.algorithm == store.AlgTokenBucket || q.algorithm == store.AlgLeakyBucket:
		c.expires = now + q.refillTime(c.used)
	case q.algorithm == store.AlgConcurrent:
		c.expires = never
	case !c.owes:
		c.expires = c.at + q.window
	default:
		c.expires = c.freedAt(q, c.used+c.debt())
	}
}
