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

	// minRenewed is the fewest requests that earn a block its successor.
	minRenewed = 3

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
	shelf  *shelf

	remaining int // in the store at the latest block, and in the blocks

	cost    int // of the latest request
	askedAt float64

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
	r.cost, r.askedAt, r.asked = ch.Cost, now, r.asked+float64(ch.Cost)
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
	if r.needsBlock(unused, hold, now) {
		var o order
		s.addTo(&o, r, *ch, unused, now)
		s.fetch(o, now)
	}
	return drawn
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
		r = &reserve{entry: e, shelf: &s.shelves[e.key[0]]}
		s.reserves[e], r.shelf.reserves = r, append(r.shelf.reserves, r)
		s.tendBy(r.shelf, now+span(maxHold), now)
	}
	return r
}

// release settles the blocks that are picked, in the background.
func (s *shared) release(r *reserve, picked func(*block) bool) {
	for i := len(r.blocks) - 1; i >= 0; i-- {
		if picked(&r.blocks[i]) {
			s.giveBack([]store.Charge{r.remove(i)})
		}
	}
}

// remove takes out a block, and returns its settlement.
func (r *reserve) remove(i int) store.Charge {
	ch := r.blocks[i].charge
	ch.Final = ch.Cost - r.blocks[i].left
	r.blocks = slices.Delete(r.blocks, i, i+1)
	return ch
}

func (s *shared) giveBack(settlements []store.Charge) {
	if len(settlements) > 0 {
		s.inBackground(func() { s.settleInStore(context.Background(), settlements) })
	}
}

func (s *shared) releaseAll(r *reserve) { s.release(r, func(*block) bool { return true }) }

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
