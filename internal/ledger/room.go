package ledger

import (
	"context"
	"math"
	"math/rand/v2"
	"time"
	"weak"
)

const (
	// sampleSize is how many entries compete for each eviction.
	sampleSize = 16

	// sweepDelay is how long after an entry is idle it is freed, and so also the
	// least time between two sweeps.
	sweepDelay = 3e6

	// measureInterval is how often the memory of Instance rules is looked at.
	measureInterval = 1e6
)

// makeRoom brings the book back under its cap. It makes a window coarser before it
// drops anything, and then drops the entry of a sample that matters least.
func (s *shared) makeRoom(now float64) {
	if now >= s.measuredAt+measureInterval {
		s.measuredAt, s.localBytes = now, s.local.Report(context.Background()).Bytes
	}
	for tries := 0; s.book.bytes+s.localBytes > s.book.maxBytes && tries < 4*sampleSize; tries++ {
		var victim *entry
		least := never
		for e := range s.book.sample {
			if s.book.coarsen(e, now) {
				victim = nil
				break
			}
			if worth := e.worth(now); worth < least && !s.inFlight(e) {
				victim, least = e, worth
			}
		}
		if victim == nil {
			continue
		}
		if least > 0 {
			s.book.evictions++
		}
		s.giveUp(victim, now, "there is no room to remember it")
		p := s.book.pageOf(victim.key)
		s.book.dropWhere(s.book.chain(p, victim.terms.Value().rule, victim.key), func(e *entry) bool { return e == victim })
	}
}

// sample yields neighbours from a random place. The hash has shuffled them.
func (b *book) sample(yield func(*entry) bool) {
	first, seen := rand.IntN(len(b.pages)), 0
	for i := range b.pages {
		p := &b.pages[(first+i)%len(b.pages)]
		start := rand.IntN(len(p.chains) + 1)
		for j := range p.chains {
			for e := p.chains[(start+j)%len(p.chains)]; e != nil; e = e.next {
				if seen++; !yield(e) || seen == sampleSize {
					return
				}
			}
		}
	}
}

// coarsen frees a list of paid marks, whose cost then comes back with the last.
func (b *book) coarsen(e *entry, now float64) bool {
	if len(e.marks()) < 2 || e.served > 0 || e.owes() {
		return false
	}
	b.edit(e, now, func() {
		e.others, e.until = e.used(now), e.idleAt()
		e.setMarks(nil)
	})
	return true
}

// worth says how much it matters to keep an entry: the part of its limit that is
// used, and more for what is owed. No key that was seen once outranks a spent one.
func (e *entry) worth(now float64) float64 {
	t := e.terms.Value()
	switch {
	case e.idleAt() <= now:
		return 0
	case t.shared:
		return 6
	case e.kind() == ban:
		return 5
	}
	worth := e.used(now) / float64(t.limit.Capacity())
	if p := e.period(); p != nil && p.credit > 0 {
		return 5 // somebody has paid for it
	}
	if worth > 1-0.5/float64(t.limit.Capacity()) || e.annex != nil && e.annex.refusal != nil {
		worth = 3
	}
	return worth + min(math.Log2(1+e.owed(now))/4, 1.5)
}

// sweepBy makes sure of a sweep soon after a time. The timer holds the ledger
// weakly, so that a limiter that nobody uses can be collected.
func (s *shared) sweepBy(at, now float64) {
	if at >= s.sweepDue-2*sweepDelay {
		return
	}
	if s.sweeper != nil {
		s.sweeper.Stop()
	}
	ref := weak.Make(s)
	s.sweepDue = max(at, now) + sweepDelay
	s.sweeper = time.AfterFunc(duration(s.sweepDue-now), func() {
		if s := ref.Value(); s != nil {
			s.sweep()
		}
	})
}

// sweep frees idle entries, a page at a time.
func (s *shared) sweep() {
	s.lock()
	s.sweepDue = never
	s.unlock()
	for i := range s.book.pages {
		now := s.lock()
		p := &s.book.pages[i]
		// In an outage, an idle entry still says what its key has had of its share.
		if p.soonest <= now && (!p.down || !s.health.degraded.Load()) {
			s.book.sweep(p, now)
		}
		s.sweepBy(p.soonest, now)
		s.unlock()
	}
}

func (b *book) sweep(p *page, now float64) {
	p.soonest = never
	for i := range p.chains {
		b.dropWhere(&p.chains[i], func(e *entry) bool {
			idleAt := e.idleAt()
			if idleAt > now {
				p.soonest = min(p.soonest, idleAt)
			}
			return idleAt <= now
		})
	}
	n := len(p.chains)
	for n > 0 && p.entries*2 < n {
		n /= 2
	}
	if n < len(p.chains) {
		b.resize(p, n)
	}
}
