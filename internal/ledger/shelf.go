package ledger

import (
	"slices"
	"time"

	"github.com/weir/weir/store"
)

// maxOrder bounds the blocks of one call.
const maxOrder = 32

// A shelf is the reserves of one page, whose counters one call can reach. Most reserves
// are slow, and renewing them is most of what the store has to do. So a shelf settles
// and replaces their blocks together, in two calls that leave at the same moment: the
// store can then read and write each counter once for both.
type shelf struct {
	reserves []*reserve
	timer    *time.Timer
	due      float64 // 0 while the timer is not set
}

// endOf returns when a block must go back. No allowance is held for longer after
// the key's last request than a block that this had taken would be.
func (r *reserve) endOf(b *block) float64 {
	return min(b.until, r.askedAt+usablePart*span(b.charge.Hold))
}

// tendBy makes sure that a shelf is tended by a time.
func (s *shared) tendBy(sh *shelf, at, now float64) {
	if sh.due != 0 && sh.due <= at {
		return
	}
	if sh.due = at; sh.timer == nil {
		sh.timer = time.AfterFunc(duration(at-now), func() { s.tend(sh) })
	} else {
		sh.timer.Reset(duration(at - now))
	}
}

// tend renews or gives back the blocks that are over, and drops the empty reserves.
func (s *shared) tend(sh *shelf) {
	now := s.lock()
	defer s.unlock()
	for reserves := range slices.Chunk(sh.reserves, maxOrder) {
		s.renew(reserves, now)
	}
	next := never
	sh.reserves = slices.DeleteFunc(sh.reserves, func(r *reserve) (empty bool) {
		s.release(r, func(b *block) bool { return r.endOf(b) <= now })
		switch {
		case len(r.blocks) > 0:
			next = min(next, r.endOf(&r.blocks[0]))
		case r.fetching || now < max(r.pausedUntil, r.hopelessUntil):
			next = min(next, now+span(maxHold))
		default:
			delete(s.reserves, r.entry)
			return true
		}
		return false
	})
	if sh.due = 0; next != never {
		s.tendBy(sh, next, now)
	}
}

// renew settles the slow reserves whose block is nearly over, and orders another for
// those that are still in demand. From then on their blocks end together.
func (s *shared) renew(reserves []*reserve, now float64) {
	var settlements []store.Charge
	var o order
	for _, r := range reserves {
		if len(r.blocks) != 1 || r.fetching || !r.isSlow(now) {
			continue
		}
		b := &r.blocks[0]
		hold := span(b.charge.Hold)
		if r.endOf(b) > now+renewPart*hold || r.entry.dropped() {
			continue
		}
		inDemand := r.asked >= float64(minRenewed*r.cost) && now-r.askedAt < (usablePart-renewPart)*hold
		if inDemand && now >= r.pausedUntil && r.entry.limit() == b.charge.Limit {
			s.addTo(&o, r, b.charge, b.left, now)
		}
		settlements = append(settlements, r.remove(0))
	}
	s.fetch(o, now)
	s.giveBack(settlements)
}
