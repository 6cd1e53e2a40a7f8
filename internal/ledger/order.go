package ledger

import (
	"context"

	"github.com/weir/weir/store"
)

// An order is blocks that are taken in one call: one for each reserve, all of one page.
type order struct {
	reserves []*reserve
	Request
}

// isSlow reports whether a request is unlikely while a block is on its way.
func (r *reserve) isSlow(now float64) bool {
	return r.asked*r.roundTrip < float64(r.cost)*(now-r.fetchedAt)
}

// needsBlock reports whether a reserve is running low, or out of time. A slow one
// that is only out of time is left to its shelf.
func (r *reserve) needsBlock(unused int, hold, now float64) bool {
	if r.fetching || now < r.pausedUntil {
		return false
	}
	return float64(unused) <= max(r.size/2, float64(r.cost)) || r.blocks[len(r.blocks)-1].until-now < renewPart*hold && !r.isSlow(now)
}

// addTo orders a block for two to four times the recent demand, in one of few sizes,
// since the store is quicker with charges that are alike. The fleet's unused blocks
// stay within a 64th of the limit, and shrink with what is left.
func (s *shared) addTo(o *order, r *reserve, like store.Charge, unused int, now float64) {
	e, hold, cost := r.entry, span(like.Hold), float64(r.cost)
	k, capacity := float64(s.instancesOf(like.Rule)), float64(like.Limit.Capacity())
	size, wanted := minBlock*cost, min(2*r.asked*hold/max(now-r.fetchedAt, 1), 8*r.size)
	for size < wanted {
		size *= 2
	}
	size = min(size, capacity/64/k/1.5, capacity/64/k-float64(unused), (e.capacity(now)-e.used(now))/4/k)
	if size < 2*cost || s.isDue(e) || e.served > 0 || s.book.pageOf(e.key).down || s.closed.Load() {
		r.pausedUntil = now + hold/8
		return
	}
	like.Cost, like.Provisional, like.StartsBan, like.Result = int(size/cost)*r.cost, true, false, store.Result{}
	r.fetching, r.fetchedAt, r.size, r.asked = true, now, size, 0
	o.reserves, o.Charges = append(o.reserves, r), append(o.Charges, like)
	o.Lines = append(o.Lines, Line{Terms: Terms{Settles: true}, place: unanswered})
}

// fetch takes an order's blocks, in the background. Close may begin meanwhile, and waits for it.
func (s *shared) fetch(o order, sent float64) {
	if len(o.reserves) == 0 {
		return
	}
	s.inBackground(func() {
		s.askStore(context.Background(), store.Take, &o.Request, func(int) bool { return true })
		now := s.lock()
		defer s.unlock()
		for i, r := range o.reserves {
			s.fetched(r, &o.Charges[i], sent, now)
		}
	})
}

// fetched takes in a block. Its time counts from when it was asked for, which is
// no later than the store's own count begins.
func (s *shared) fetched(r *reserve, ch *store.Charge, sent, now float64) {
	hold := span(ch.Hold)
	if r.fetching = false; !ch.Taken {
		if ch.Err != nil || ch.Verdict != store.Fits { // or it was another block of the order that did not fit
			r.pausedUntil = now + hold
		}
		return
	}
	b := block{charge: *ch, left: ch.Cost, until: sent + usablePart*hold, idleAt: now + span(ch.ResetAfter)}
	if k := kindOf(ch.Limit); k != sliding && k != bucket {
		b.until = min(b.until, sent+span(ch.ResetAfter)) // it is for this window only
	}
	if r.roundTrip = now - sent; r.roundTrip > hold/2 {
		r.pausedUntil = now + span(maxHold) // the store is too far away for so short a window
	}
	r.blocks, r.remaining = append(r.blocks, b), ch.Remaining
	for i := range r.blocks {
		r.remaining += r.blocks[i].left
	}
	if now < r.pausedUntil || r.entry.dropped() || s.closed.Load() {
		s.releaseAll(r)
	} else {
		s.tendBy(r.shelf, r.endOf(&r.blocks[0]), now)
	}
}
