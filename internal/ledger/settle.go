package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/weir/weir/store"
)

const (
	// undoTimeout is how long a request waits for a refund to a store that has
	// just failed it, and so has used up the timeout.
	undoTimeout = 25 * time.Millisecond

	// maxSettlements bounds the refunds and releases that wait for the store. They
	// come only from requests that it had admitted before it failed.
	maxSettlements = 1 << 16
)

// settle sends the taken charges that are picked back to where they were taken.
func (s *shared) settle(ctx context.Context, r *Request, picked func(i int) bool) {
	for _, p := range [...]place{inStore, inLocal, inReserve, inShare, onTrust} {
		r.applyTo(p, func(i int) bool { return r.Lines[i].place == p && r.Charges[i].Taken && picked(i) }, func(charges []store.Charge) {
			switch p {
			case inLocal:
				_ = s.local.Apply(ctx, store.Settle, charges) // never fails
			case inStore:
				s.settleSoon(ctx, slices.Clone(charges), r.Degraded)
			case inReserve:
				s.settleSoon(ctx, s.putBack(charges), r.Degraded)
			default:
				s.settleShares(charges)
			}
		})
	}
}

// settleSoon is settleInStore for a caller who waits, if only briefly when hurried.
func (s *shared) settleSoon(ctx context.Context, charges []store.Charge, hurried bool) {
	if ctx = context.WithoutCancel(ctx); hurried {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, undoTimeout)
		defer cancel()
	}
	if len(charges) > 0 {
		s.settleInStore(ctx, charges)
	}
}

// refund gives back the picked charges of a request that will not run.
func (s *shared) refund(ctx context.Context, r *Request, picked func(i int) bool) {
	s.settle(ctx, r, picked) // Final is still 0
	for i := range r.Charges {
		r.Charges[i].Taken = r.Charges[i].Taken && !picked(i)
	}
}

// undoWhenKnown gives back what the store turns out to have taken, for a caller who
// never heard of it. A leaky bucket takes back only its latest turn, so in an outage
// the turns that are served meanwhile are not paid until then.
func (s *shared) undoWhenKnown(ctx context.Context, charges []store.Charge) {
	queues := map[id]*entry{}
	now := s.lock()
	for i := range charges {
		if ch := &charges[i]; isLeaky(ch) && isCounted(ch) && s.doubtOf(ch.Err) != nil && ctx.Err() == nil {
			e := s.book.open(counterOf(ch), ch.Shared, now)
			s.book.edit(e, now, func() { queues[counterOf(ch)] = e })
			s.doubted[e]++
		}
	}
	s.unlock()
	s.whenKnown(charges, func(known []store.Charge) {
		s.inBackground(func() {
			taken := slices.DeleteFunc(slices.Clone(known), func(ch store.Charge) bool { return !ch.Taken || ch.Err != nil })
			if len(taken) > 0 {
				s.settleInStore(context.Background(), taken)
			}
			s.lock()
			defer s.unlock()
			for i := range known {
				s.endDoubt(queues[counterOf(&known[i])])
			}
		})
	})
}

// endDoubt takes a nil entry too.
func (s *shared) endDoubt(e *entry) {
	if s.doubted[e]--; s.doubted[e] <= 0 {
		delete(s.doubted, e)
	}
}

// settleInStore settles charges that the store took, and keeps the slice. What the
// store does not settle now is owed. It reports whether the store answered.
func (s *shared) settleInStore(ctx context.Context, charges []store.Charge) bool {
	r := Request{Charges: charges, Lines: make([]Line, len(charges))}
	open := func(i int) bool { return charges[i].Err == nil }
	s.catchUp(ctx, store.Settle, &r, func(i int) bool { return open(i) && !isLeaky(&charges[i]) })
	before := slices.Clone(charges) // the answer replaces the Result that a repeat needs
	sent := s.now()
	r.applyTo(inStore, open, func(part []store.Charge) { _ = s.call(ctx, store.Settle, part) })

	now := s.lock()
	var doubted []doubtedSettlement
	var failed []store.Charge
	for i := range charges {
		ch := &charges[i]
		s.noteOutcome(ctx, ch, now)
		switch {
		case ch.Err == nil:
			s.learnSettled(ch, sent, now)
		case s.doubtOf(ch.Err) != nil:
			d := doubtedSettlement{before[i], s.oweExtra(&before[i], now)}
			if e := d.extra.entry; e != nil {
				s.book.edit(e, now, func() { e.markFrom(d.extra.until).paid += d.extra.amount })
			} else if isLeaky(ch) { // see undoWhenKnown
				d.extra = item{entry: s.book.find(counterOf(ch))}
			}
			if doubted = append(doubted, d); d.extra.entry != nil {
				s.doubted[d.extra.entry]++
			}
		default:
			s.oweExtra(&before[i], now)
			failed = append(failed, before[i])
		}
	}
	s.queue(failed)
	s.makeRoom(now)
	s.unlock()
	if len(doubted) > 0 {
		s.whenKnown(charges, func(known []store.Charge) { s.settledLate(doubted, known, sent) })
	}
	return len(doubted)+len(failed) == 0
}

// A doubtedSettlement's extra cost is taken for paid until its outcome is known.
type doubtedSettlement struct {
	store.Charge
	extra item
}

func (s *shared) settledLate(doubted []doubtedSettlement, known []store.Charge, sent float64) {
	now := s.lock()
	defer s.unlock()
	var failed []store.Charge
	for i := range known {
		ch := &known[i]
		d := doubted[slices.IndexFunc(doubted, func(d doubtedSettlement) bool { return counterOf(&d.Charge) == counterOf(ch) })]
		if ch.Err != nil {
			failed = append(failed, d.Charge)
		} else if e := s.book.find(counterOf(ch)); e == nil || sent >= e.synced { // or the answer is old news
			s.learnSettled(ch, sent, now)
		}
		e := d.extra.entry
		if e == nil {
			continue
		}
		if s.endDoubt(e); ch.Err != nil && !e.dropped() {
			s.book.edit(e, now, func() { e.unpay(d.extra.until, d.extra.amount, now) })
			s.payAfter(payInterval)
		}
		s.refillIfLost(e)
	}
	s.queue(failed)
}

// learnSettled takes in a settlement that the store has made.
func (s *shared) learnSettled(ch *store.Charge, sent, now float64) {
	s.noteLoss(ch.Digest)
	s.alerts.see(ch)
	e := s.book.find(counterOf(ch))
	if e == nil && isCounted(ch) && ch.Final > ch.Cost {
		e = s.book.open(counterOf(ch), ch.Shared, now)
	}
	if e == nil || !isCounted(ch) || !s.canLearn(e, sent) {
		return
	}
	s.book.edit(e, now, func() {
		if ch.Final < ch.Cost && !ch.Provisional {
			e.forgetRefusal()
		}
		// An answer that came meanwhile may be the later one. A refund then only
		// lowers what is known, and anything else only raises it.
		used, until := float64(ch.Used), now+span(ch.ResetAfter)
		switch {
		case isQuota(ch.Limit):
			s.learnPeriod(e, store.Settle, ch, sent, now)
		case s.recoverable == nil:
			e.correct(float64(ch.Final-ch.Cost), now)
		case sent >= e.synced || (ch.Final < ch.Cost) == (used < e.paid(now)):
			e.learnUsage(used, until, now)
		}
	})
	s.learned(e, sent, now)
}

// oweExtra turns what a settlement adds into a mark, where it counts against the
// share and is merged with the counter's other debts.
func (s *shared) oweExtra(ch *store.Charge, now float64) (extra item) {
	if extra.amount = float64(ch.Final - ch.Cost); extra.amount > 0 && isCounted(ch) {
		extra.entry = s.owe(counterOf(ch), ch, now, func(e *entry) { extra.until = s.shareOf(e).serve(extra.amount, now) })
	}
	return extra
}

// queue keeps what is left of failed settlements once their extra cost is a mark:
// refunds, releases, and the news that an estimate is final.
func (s *shared) queue(charges []store.Charge) {
	for i := range charges {
		charges[i].Final, charges[i].Err = min(charges[i].Final, charges[i].Cost), nil
	}
	charges = slices.DeleteFunc(charges, func(ch store.Charge) bool {
		return ch.Final == ch.Cost && !ch.Provisional && !isSlot(&ch) || s.offsetsTurn(&ch)
	})
	switch {
	case len(charges) == 0:
	case s.stopped:
		s.giveUpSettlements(charges, errClosed.Error())
	case len(s.settlements) >= maxSettlements:
		s.giveUpSettlements(charges, "too many settlements are waiting")
	default:
		s.settlements = append(s.settlements, charges)
		s.payAfter(payInterval)
	}
}

// offsetsTurn lets a leaky bucket's turn, which could not be given back, pay for one that
// is owed. Were both sent later, the payment might come first and make the refund void.
func (s *shared) offsetsTurn(ch *store.Charge) bool {
	e, now, cost := s.book.find(counterOf(ch)), s.now(), float64(ch.Cost)
	if e == nil || !isLeaky(ch) || ch.Final != 0 || s.isLost(e) {
		return false
	}
	m := e.markFrom(0)
	if m == nil || m.count-m.paid < cost {
		return false
	}
	s.book.edit(e, now, func() {
		m = e.markFrom(0)
		m.paid, m.receipt = m.paid+cost, ch.Receipt
	})
	return true
}

// settleShares settles charges that were served without the store.
func (s *shared) settleShares(charges []store.Charge) {
	now := s.lock()
	defer s.unlock()
	for i := range charges {
		ch := &charges[i]
		if ch.Final <= ch.Cost && s.book.find(counterOf(ch)) == nil {
			continue // it has left its window, or was reset
		}
		s.owe(counterOf(ch), ch, now, func(e *entry) {
			if ch.Provisional && e.annex != nil {
				e.annex.pending = max(e.annex.pending-float64(ch.Cost), 0)
			}
			if ch.Final > ch.Cost {
				s.shareOf(e).serve(float64(ch.Final-ch.Cost), now)
			} else if ch.Final < ch.Cost {
				s.shareOf(e).giveBack(ch, now)
				e.forgetRefusal()
			}
		})
	}
	s.makeRoom(now)
}
