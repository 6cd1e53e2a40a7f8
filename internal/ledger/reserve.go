package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/weir/weir/store"
)

const (
	// maxHold is the longest between taking a block and having given back its rest.
	// A block is used for usablePart of that, and replaced in the last renewPart.
	maxHold    = time.Second
	usablePart = 0.9
	renewPart  = 0.25

	// A key is busy once it is asked for twice within busyPart of the Hold. A block
	// costs the store about as much as three requests, which a quieter key would not make.
	busyPart = 0.25

	// minBlock is the fewest requests that a block is meant for. Chance would often
	// empty a smaller one early.
	minBlock = 32

	// minReserved is the least limit that has reserves.
	minReserved = 256

	maxReserves = 1 << 16
)

// A reserve is allowance that this instance has taken for a busy counter, ahead
// of need. To the store each block is an estimate, settled to what was used.
type reserve struct {
	entry  *entry
	blocks []block // oldest first
	timer  *time.Timer

	remaining int // in the store at the latest block, and in the blocks

	fetching  bool
	fetchedAt float64
	size      float64 // of the latest block
	asked     float64 // since then
	roundTrip float64 // that it took

	pausedUntil   float64 // it takes no block before
	hopelessUntil float64 // see awaitsReserves
}

type block struct {
	left   int
	until  float64
	idleAt float64      // of the counter, as the store said then
	charge store.Charge // as the store took it
}

// holdOf returns the Hold for a limit, or 0 if it has no reserves. It must be the
// same on every instance. A log promises that nothing comes back late, and a turn
// in a queue cannot be taken ahead.
func (s *shared) holdOf(l store.Limit) time.Duration {
	a := l.Algorithm()
	if s.reserver == nil || l.Capacity() < minReserved || l.Window() == 0 || a == store.AlgSlidingLog || a == store.AlgLeakyBucket {
		return 0
	}
	return min(maxHold, l.Window()/64)
}

// draw answers a charge from its counter's reserve if it can, and keeps that filled.
func (s *shared) draw(e *entry, ch *store.Charge, now float64) bool {
	if e == nil || ch.Hold == 0 || ch.Provisional || ch.DryRun || ch.Cost == 0 {
		return false
	}
	hold, r := span(ch.Hold), s.reserves[e]
	if r == nil {
		if now-e.synced > busyPart*hold || len(s.reserves) >= maxReserves {
			return false // the key is quiet
		}
		r = s.reserveOf(e, now)
		r.fetchedAt = e.synced
	}
	r.asked += float64(ch.Cost)
	banned := ch.Ban > 0 && s.banLeft(ch, now) > 0
	s.release(r, func(b *block) bool { return b.until <= now || b.charge.Limit != ch.Limit || banned })

	drawn, unused := false, 0
	for i := range r.blocks {
		b := &r.blocks[i]
		if !drawn && b.left >= ch.Cost {
			drawn, b.left, r.remaining = true, b.left-ch.Cost, max(r.remaining-ch.Cost, 0)
			ch.Result = b.charge.Result
			ch.Remaining, ch.ResetAfter = r.remaining, b.resetAfter(r.remaining, now)
		}
		unused += b.left
	}
	s.release(r, func(b *block) bool { return b.left == 0 })
	if !r.fetching && now >= r.pausedUntil {
		s.refill(r, ch, unused, now)
	}
	return drawn
}

// refill fetches a block if the reserve is running low, or out of time. If no request
// is likely before the new block comes, the old ones go back at once: the store then
// reads and writes the counter once for both.
func (s *shared) refill(r *reserve, ch *store.Charge, unused int, now float64) {
	n, cost := len(r.blocks), float64(ch.Cost)
	ending := n > 0 && r.blocks[n-1].until-now < renewPart*span(ch.Hold)
	if !ending && float64(unused) > max(r.size/2, cost) {
		return
	}
	likely := r.asked / cost * r.roundTrip / max(now-r.fetchedAt, 1)
	if s.fetch(r, *ch, unused, now); ending && r.fetching && likely < 0.5 {
		s.releaseAll(r)
	}
}

func (b *block) resetAfter(remaining int, now float64) time.Duration {
	switch l := b.charge.Limit; kindOf(l) {
	case sliding:
		return l.Window() + b.charge.Hold
	case bucket:
		return refillTime(l, l.Capacity()-remaining)
	}
	return duration(b.idleAt - now)
}

func refillTime(l store.Limit, tokens int) time.Duration {
	return duration(float64(tokens) * span(l.Window()) / float64(l.Count()))
}

func (s *shared) reserveOf(e *entry, now float64) *reserve {
	r := s.reserves[e]
	if r == nil {
		r = &reserve{entry: e}
		s.reserves[e] = r
		s.tendAt(r, now+span(maxHold), now)
	}
	return r
}

// fetch starts to take a block for two to four times the recent demand, in one of few
// sizes, since the store is quicker with charges that are alike. The fleet's unused
// blocks stay within a 64th of the limit, and shrink with what is left.
func (s *shared) fetch(r *reserve, like store.Charge, unused int, now float64) {
	e, hold, cost := r.entry, span(like.Hold), float64(like.Cost)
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
	like.Cost, like.Provisional, like.StartsBan, like.Result = int(size/cost)*like.Cost, true, false, store.Result{}
	r.fetching, r.fetchedAt, r.size, r.asked = true, now, size, 0
	s.inBackground(func() {
		request := Request{Charges: []store.Charge{like}, Lines: []Line{{Terms: Terms{Settles: true}, place: unanswered}}}
		s.ask(context.Background(), store.Take, &request, false)
		s.fetched(r, &request.Charges[0], now)
	})
}

// fetched takes in a block. Its time counts from when it was asked for, which is
// no later than the store's own count begins.
func (s *shared) fetched(r *reserve, ch *store.Charge, sent float64) {
	now := s.lock()
	defer s.unlock()
	hold := span(ch.Hold)
	if r.fetching = false; !ch.Taken {
		r.pausedUntil = now + hold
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
		s.tendAt(r, r.blocks[0].until, now)
	}
}

// release settles the blocks that are picked, in the background.
func (s *shared) release(r *reserve, picked func(*block) bool) {
	for i := len(r.blocks) - 1; i >= 0; i-- {
		if b := &r.blocks[i]; picked(b) {
			b.charge.Final = b.charge.Cost - b.left
			charges := []store.Charge{b.charge}
			r.blocks = slices.Delete(r.blocks, i, i+1)
			s.inBackground(func() { s.settleInStore(context.Background(), charges) })
		}
	}
}

func (s *shared) releaseAll(r *reserve) { s.release(r, func(*block) bool { return true }) }

// tendAt has the blocks that are over given back then, and an empty reserve dropped.
func (s *shared) tendAt(r *reserve, at, now float64) {
	if r.timer != nil {
		r.timer.Reset(duration(at - now))
		return
	}
	r.timer = time.AfterFunc(duration(at-now), func() {
		now := s.lock()
		defer s.unlock()
		s.release(r, func(b *block) bool { return b.until <= now })
		switch {
		case len(r.blocks) > 0:
			s.tendAt(r, r.blocks[0].until, now)
		case r.fetching || now < max(r.pausedUntil, r.hopelessUntil):
			s.tendAt(r, now+span(maxHold), now)
		default:
			delete(s.reserves, r.entry)
		}
	})
}

// putBack returns refunds to the blocks that they were drawn from, and leaves the
// settlements that only the store can make.
func (s *shared) putBack(charges []store.Charge) (rest []store.Charge) {
	s.lock()
	defer s.unlock()
	for _, ch := range charges {
		if r := s.reserves[s.book.find(counterOf(&ch))]; r != nil && ch.Final < ch.Cost {
			if i := slices.IndexFunc(r.blocks, func(b block) bool { return b.charge.Receipt == ch.Receipt }); i >= 0 {
				r.blocks[i].left, r.remaining = r.blocks[i].left+ch.Cost-ch.Final, r.remaining+ch.Cost-ch.Final
				continue
			}
		}
		if ch.Final != ch.Cost {
			rest = append(rest, ch)
		}
	}
	return rest
}
