package ledger

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/weir/weir/internal/asof"
	"github.com/weir/weir/store"
)

// A payment is one call that brings the store up to date on some entries of a page.
// Their marks count as paid from the start, and as unpaid again if it fails.
type payment struct {
	op      store.Op
	charges []store.Charge
	items   []item // one for each charge
	sent    float64
	lostAt  float64 // the page's, when op was chosen

	done chan struct{} // closed when the call has returned, if only with a doubt
	err  error
}

type item struct {
	*entry
	until, amount float64 // the mark, and what is paid of it
}

func newPayment(op store.Op, of *page, now float64) *payment {
	return &payment{op: op, sent: now, lostAt: of.lostAt, done: make(chan struct{})}
}

// isDue reports whether the store is behind e, or a payment for e is under way.
func (s *shared) isDue(e *entry) bool {
	return e != nil && (s.book.owes(e) || s.isLost(e) || s.inFlight(e))
}

func (s *shared) inFlight(e *entry) bool { return s.paying[e] != nil || s.doubted[e] > 0 }

// opFor returns what a due entry needs first. Lost usage goes back before debts
// and refunds, which would otherwise be made to an empty counter.
func (s *shared) opFor(e *entry) store.Op {
	switch {
	case s.isLost(e):
		return store.Restore
	case e.kind() == ban:
		return store.Ban
	}
	return store.Settle
}

// claim adds to p what e is due. That may be nothing, if it has all come back.
func (s *shared) claim(p *payment, e *entry, now float64) {
	t, first := e.terms.Value(), len(p.charges)
	add := func(ch store.Charge, until, amount float64) {
		ch.Rule, ch.Digest, ch.Limit, ch.Shared = t.rule, e.key, t.limit, t.shared
		if its := e.period(); its != nil {
			e.describePeriod(&ch, now)
			ch.Anchor, ch.Age = its.anchor, duration(now-its.owedSince)
		} else if k := e.kind(); k == sliding || k == fixed {
			ch.Age = duration(e.window() - (until - now))
		}
		if e.annex != nil {
			ch.Key = e.annex.key
		}
		p.charges, p.items = append(p.charges, ch), append(p.items, item{e, until, amount})
	}
	s.book.edit(e, now, func() {
		if p.op == store.Restore {
			e.claimLost(now, add)
		} else {
			s.claimOwed(e, now, add)
		}
	})
	if len(p.charges) > first {
		s.paying[e] = p
	} else if p.op == store.Restore || e.idleAt() <= now {
		e.synced = now // there is nothing left to know
	}
}

func (s *shared) claimOwed(e *entry, now float64, add func(ch store.Charge, until, amount float64)) {
	marks := e.marks()
	if s.recoverable == nil && len(marks) > 1 { // only such a store takes a counter twice in one call
		count, paid := e.own(now)
		e.setMarks([]mark{{until: e.idleAt(), count: count, paid: paid, receipt: marks[len(marks)-1].receipt}})
		marks = e.marks()
	}
	for i := range marks {
		m := &marks[i]
		amount := m.count - m.paid
		due := amount
		if e.kind() == bucket { // the latest tokens are the last to refill
			due = min(amount, math.Ceil(e.used(now)/s.shareOf(e).weight()-nearly))
		}
		switch m.paid = m.count; {
		case due == 0, due < 0 && m.receipt == 0 && s.recoverable != nil: // it had refilled before it was paid
		case e.kind() == ban:
			add(store.Charge{Ban: duration(m.until - now)}, m.until, amount)
		case due > 0:
			add(store.Charge{Final: int(due)}, m.until, amount)
		case m.receipt == 0:
			s.noteGivenUp(e.terms.Value().rule, e.shown(), amount, "the store gave no receipt to refund by")
		default:
			add(store.Charge{Cost: int(-due), Result: store.Result{Taken: true, Receipt: m.receipt}}, m.until, amount)
		}
	}
}

// claimLost adds the charges of a Restore: for a window, how much is no older than
// each of its marks, latest first.
func (e *entry) claimLost(now float64, add func(ch store.Charge, until, amount float64)) {
	known, k := duration(now-e.synced), e.kind()
	if e.idleAt() <= now {
		return
	}
	if e.period() != nil { // even if that is 0, since a snapshot may have brought back an estimate
		add(store.Charge{Cost: int(e.settled(now)), Known: known}, 0, 0)
		return
	}
	switch k {
	case ban:
		add(store.Charge{Ban: duration(e.idleAt() - now), Known: known}, 0, 0)
		return
	case bucket:
		if used := math.Ceil((e.until-now)*e.pace() - nearly); used > 0 {
			add(store.Charge{Cost: int(used), Known: known}, 0, 0)
		}
		return
	}
	marks := slices.Clone(e.marks())
	if others := e.others; e.until > now {
		if e.until-e.synced > e.window() { // debt, which has been paid off at the limit's pace since
			_, own := e.own(now)
			others = min(others, max(math.Ceil((e.until-now)/e.window())*float64(e.limit().Count())-own, 0))
		}
		marks = append(marks, mark{until: e.until, paid: others})
	}
	slices.SortFunc(marks, func(a, b mark) int { return cmp.Compare(b.until, a.until) })
	total := 0.0
	for i, m := range marks {
		if total += m.paid; total > 0 && (k == sliding && m.paid > 0 || k == fixed && i == len(marks)-1) {
			// With debt, the present window ends some whole windows before the counter is idle.
			until := m.until
			if k == fixed {
				until -= (math.Ceil((until-now)/e.window()) - 1) * e.window()
			}
			add(store.Charge{Cost: int(total), Known: known}, until, 0)
		}
	}
}

// unpay notes that an amount, taken for paid to the mark at until, was not. An
// answer from the store may have taken it off that mark meanwhile.
func (e *entry) unpay(until, amount, now float64) {
	switch m := e.markFrom(until); {
	case until <= now && e.kind() != bucket:
	case m != nil:
		m.paid -= amount
		m.count, m.paid = m.count-min(m.paid, 0), max(m.paid, 0)
	case amount > 0:
		e.addMark(mark{until: until, count: amount})
	}
}

// send makes the payment, and reports whether the store answered.
func (s *shared) send(p *payment) bool {
	// It must fail if the store has found a later loss. Its answer would be taken for one
	// from before that, and what others have paid since would be restored on top.
	ctx := asof.With(context.Background(), s.clock.Start.Add(duration(p.lostAt)))
	defer close(p.done)
	if p.err = s.probe(ctx, p.charges[0]); p.err == nil {
		p.err = s.call(ctx, p.op, p.charges)
	} else {
		for i := range p.charges {
			p.charges[i].Err = p.err
		}
	}
	now := s.lock()
	s.noteOutcome(ctx, &p.charges[0], now)
	s.unlock()
	if p.err == nil || !s.whenKnown(p.charges, func(known []store.Charge) { s.finish(p, known) }) {
		s.finish(p, p.charges)
	}
	if p.err == nil {
		s.paidUp()
	}
	return p.err == nil
}

// probe asks a failing store that is not Recoverable a harmless question first.
// Each payment that such a store fails to answer may be made twice.
func (s *shared) probe(ctx context.Context, like store.Charge) error {
	if s.recoverable != nil || !s.health.degraded.Load() {
		return nil
	}
	return s.call(ctx, store.Peek, []store.Charge{{Rule: like.Rule, Key: like.Key, Limit: like.Limit}})
}

// finish follows a payment whose outcome is known.
func (s *shared) finish(p *payment, charges []store.Charge) {
	now := s.lock()
	defer s.unlock()
	s.noteLoss(charges[0].Digest)
	for i, it := range p.items {
		e, ch := it.entry, &charges[i]
		if delete(s.paying, e); e.dropped() {
			continue
		}
		s.book.edit(e, now, func() {
			if ch.Err != nil {
				e.unpay(it.until, it.amount, now)
				s.payAfter(payInterval)
				return
			}
			if m := e.markFrom(it.until); m != nil && it.amount > 0 && it.until > now {
				m.receipt = ch.Receipt
			}
			if i == len(p.items)-1 || p.items[i+1].entry != e {
				s.learnPaid(e, p, ch, now)
				s.learned(e, p.sent, now)
			}
		})
		s.refillIfLost(e)
	}
}

func (s *shared) learnPaid(e *entry, p *payment, ch *store.Charge, now float64) {
	switch {
	case isQuota(ch.Limit):
		s.learnPeriod(e, p.op, ch, p.sent, now)
	case s.recoverable == nil || e.kind() == ban:
		e.until, e.synced = max(e.until, now+span(ch.Ban)), now
	default:
		e.learnUsage(float64(ch.Used), now+span(ch.ResetAfter), now)
	}
	if e.dropEmptyMarks(); e.annex != nil && !e.owes() {
		e.annex.key = ""
	}
}
