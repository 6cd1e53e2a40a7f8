package memstore

import "github.com/weir/weir/store"

const generation = int64(store.UnsettledFor / 1000)

// pending is Provisional cost that is not settled yet. Its caller may have died,
// so it lapses: fresh was charged from since on, and stale in the generation before.
type pending struct {
	fresh, stale float64
	since        int64
}

func (p *pending) catchUp(now int64) {
	if now >= p.since+2*generation {
		p.fresh, p.stale = 0, 0
	} else if now >= p.since+generation {
		*p = pending{stale: p.fresh, since: p.since + generation}
	}
}

func (p *pending) add(cost float64, now int64) {
	if p.catchUp(now); p.fresh+p.stale == 0 {
		p.since = now
	}
	p.fresh += cost
}

// settle takes the cost of a charge out of its generation, unless that has lapsed.
func (p *pending) settle(cost float64, receipt, now int64) {
	if p.catchUp(now); receipt >= p.since {
		p.fresh = max(p.fresh-cost, 0)
	} else if receipt >= p.since-generation {
		p.stale = max(p.stale-cost, 0)
	}
}

// pending returns the cost that was pending when c last looked.
func (c *counter) pending() float64 {
	if c.annex == nil {
		return 0
	}
	return c.annex.pending.fresh + c.annex.pending.stale
}

func (c *counter) pendingAt(now int64) float64 {
	if c.annex != nil {
		c.annex.pending.catchUp(now)
	}
	return c.pending()
}

// wouldFit reports whether a refused cost would fit, or have a place in the
// queue, if the pending cost came back.
func (c *counter) wouldFit(q *quota, cost, left, pending float64) bool {
	if q.algorithm == store.AlgLeakyBucket {
		return q.whole(q.capacity-c.used)+pending >= 1
	}
	return cost <= left+pending
}
