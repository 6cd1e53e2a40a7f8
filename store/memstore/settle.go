package memstore

import (
	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

// settle corrects one charge. Its Receipt is the time that it was taken, or 0 if
// it was served without the store.
func (s *step) settle(ch *store.Charge, hash uint64) {
	if ch.Limit.Algorithm() == store.AlgCalendar && ch.Limit.Count() > 0 {
		s.amendPeriod(ch, hash, false)
		return
	}
	q, sh := new(quotaOf(ch.Limit)), s.store.shardOf(hash)
	if q.n == 0 {
		return
	}
	q.grain = s.store.grainFor(ch)
	c := sh.open(hash, q.tag(), s.now)
	c.check(q, s.now, 1, 0, &sh.bucket)
	if ch.Provisional && c.annex != nil && ch.Receipt >= c.born {
		c.annex.pending.settle(float64(ch.Cost), ch.Receipt, s.now)
	}
	change, late := float64(ch.Final)-float64(ch.Cost), false
	switch {
	case q.algorithm == store.AlgConcurrent:
		if ch.Receipt == c.born {
			c.used = max(c.used-1, 0)
		}
	case ch.Receipt == 0 && ch.Cost == 0:
		ch.Receipt, late = c.backdate(q, change, max(s.now-max(ch.Age.Microseconds(), 0), 1), s.now), true
	case q.algorithm == store.AlgLeakyBucket:
		if last := c.expires <= ch.Receipt+micros.Of(ch.ResetAfter)+1; c.holds(ch.Receipt) && last && ch.Final == 0 {
			c.used = max(c.used+change, 0)
		}
	case change > 0:
		c.backdate(q, change, s.now, s.now)
	case change < 0 && c.holds(ch.Receipt):
		c.refund(q, s.now, -change, float64(ch.Cost), ch.Receipt)
	}
	if c.setExpiry(q, s.now); late {
		ch.ResetAfter = micros.Duration(c.expires - s.now)
	}
	c.worth = worthOf(ch, q, c)
	s.grew = sh.save(c, s.now) || s.grew
}

// backdate charges a checked counter for what was served at a time, and returns a receipt.
func (c *counter) backdate(q *quota, cost float64, at, now int64) (receipt int64) {
	switch gone := at+q.window <= now; {
	case q.slides():
		if !gone {
			c.insert(at, c.incur(q, cost), q.slice())
			if !c.holds(at) {
				c.extended().reach = c.born - at
			}
		}
		return at
	case q.algorithm == store.AlgFixedWindow:
		if c.used+c.debt() == 0 {
			if gone {
				return at
			}
			c.at = at
		}
		c.used += c.incur(q, cost)
	default: // a bucket keeps no times
		c.used = max(c.used, min(c.used+cost, q.capacity+store.MaxDebtWindows*q.n))
	}
	return now
}

// incur makes debt of the part of a cost that does not fit a window, and returns the rest.
func (c *counter) incur(q *quota, cost float64) (fits float64) {
	fits = max(min(cost, q.n-c.used-c.debt()), 0)
	c.setDebt(max(c.debt(), min(c.debt()+cost-fits, store.MaxDebtWindows*q.n)))
	return fits
}

// refund gives back what is still in the counter of a charge made at a time.
func (c *counter) refund(q *quota, now int64, amount, cost float64, at int64) {
	if q.algorithm == store.AlgTokenBucket {
		unfilled := max(cost-float64(now-at)/1e6*q.rate(), 0) // more could overfill the bucket
		c.used = max(c.used-min(amount, unfilled), 0)
		return
	}
	if at+q.window <= now {
		return
	}
	forgiven := min(amount, c.debt())
	c.setDebt(c.debt() - forgiven)
	if q.algorithm == store.AlgFixedWindow {
		c.used = max(c.used-(amount-forgiven), 0)
	} else {
		c.unrecord(at, amount-forgiven)
	}
}
