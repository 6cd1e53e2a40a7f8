package memstore

import (
	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

// settle corrects one taken charge, whose Receipt is the time that it was taken.
func (s *step) settle(ch *store.Charge, hash uint64) {
	q, sh := new(quotaOf(ch.Limit)), s.store.shardOf(hash)
	if q.n == 0 {
		return
	}
	c := sh.open(hash, q.tag(), s.now)
	st := c.check(q, s.now, 1, 0, &sh.bucket)
	ours := ch.Receipt >= c.born // the counter has not been whole or reset since
	if ours && ch.Provisional {
		c.setPending(max(c.pending()-float64(ch.Cost), 0))
	}
	change := float64(ch.Final) - float64(ch.Cost)
	switch {
	case q.algorithm == store.AlgConcurrent:
		if ch.Receipt == c.born {
			c.used = max(c.used-1, 0)
		}
	case q.algorithm == store.AlgLeakyBucket:
		if last := c.expires <= ch.Receipt+micros.Of(ch.ResetAfter)+1; ours && last && ch.Final == 0 {
			c.used = max(c.used+change, 0)
		}
	case change > 0:
		c.overcharge(q, s.now, change, st.left)
	case change < 0 && ours:
		c.refund(q, s.now, -change, float64(ch.Cost), ch.Receipt)
	}
	c.setExpiry(q, s.now)
	c.worth = worthOf(ch, q, c)
	s.grew = sh.save(c, s.now) || s.grew
}

// overcharge adds extra cost to a counter with so much left. The rest is debt.
func (c *counter) overcharge(q *quota, now int64, extra, left float64) {
	maxDebt := store.MaxDebtWindows * q.n
	if q.algorithm == store.AlgTokenBucket {
		c.used = max(c.used, min(c.used+extra, q.capacity+maxDebt))
		return
	}
	if fits := min(extra, left); fits > 0 {
		c.add(q, now, fits)
		extra -= fits
	}
	c.setDebt(max(c.debt(), min(c.debt()+extra, maxDebt)))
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
