package ledger

import (
	"context"
	"slices"
	"unique"

	"github.com/weir/weir/store"
)

// fallBack decides the charges that the store did not, by their rules' failure modes.
func (s *shared) fallBack(ctx context.Context, op store.Op, r *Request) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if ch := r.failedWith(store.ErrBacklog); ch != nil {
		return &ClosedError{ch.Rule, ch.Err} // a share would be on top of what the store gives
	}
	r.Degraded = true
	r.blocked() // a Peek has not looked yet

	now := s.lock()
	defer s.unlock()
	var closed *store.Charge
	for i := range r.Charges {
		ch, ln := &r.Charges[i], &r.Lines[i]
		if ch.Err == nil {
			continue
		}
		if ln.place = unanswered; s.knownBan(ch, now) {
			ln.place = repeated
		} else if ln.Failure == FailClosed && !ch.DryRun && closed == nil {
			closed = ch
		}
	}
	if r.refused() && (op == store.Take || closed != nil) {
		return nil
	}
	if closed != nil {
		return &ClosedError{closed.Rule, closed.Err}
	}
	s.decideAlone(op, r, now)
	s.makeRoom(now)
	return nil
}

// decideAlone looks at every charge before it serves any.
func (s *shared) decideAlone(op store.Op, r *Request, now float64) {
	for i := range r.Charges {
		switch ch, ln := &r.Charges[i], &r.Lines[i]; {
		case ch.Err == nil || ln.Failure == FailClosed:
		case ln.Failure == FailOpen:
			ch.Result, ln.place = store.Result{}, onTrust
		case !isSlot(ch):
			s.judge(op, ch, now)
			ln.place = inShare
		}
	}
	if r.refused() {
		op = store.Peek
	}
	s.applyLocal(op, r, func(i int) bool {
		ch := &r.Charges[i]
		if ch.Err == nil || r.Lines[i].Failure != FailLocal {
			return false
		}
		if k := s.instancesOf(ch.Rule); ch.Shared {
			ch.Limit = ch.Limit.Resize(func(n int) int { return (n + k - 1) / k })
		}
		return true
	})
	if op != store.Take || r.refused() {
		return
	}
	for i := range r.Charges {
		ch, p := &r.Charges[i], r.Lines[i].place
		ruleRefuses := func(other store.Charge) bool { return other.Rule == ch.Rule && other.Verdict != store.Fits }
		if (p == inShare || p == onTrust) && (!ch.DryRun || !slices.ContainsFunc(r.Charges, ruleRefuses)) {
			s.serve(ch, now)
		}
	}
}

func isCounted(ch *store.Charge) bool {
	k := kindOf(ch.Limit)
	return k != uncounted && k != ban
}

func (s *shared) shareOf(e *entry) share {
	sh := share{e, float64(s.instancesOf(e.terms.Value().rule)), s.book.pageOf(e.key).since}
	sh.begin()
	return sh
}

// judge answers a charge from its share, and bans a key that has exceeded its limit.
func (s *shared) judge(op store.Op, ch *store.Charge, now float64) {
	if ch.Result = (store.Result{}); !isCounted(ch) {
		if !ch.Limit.Admits(ch.Cost) {
			ch.Verdict = store.Never
		}
		return
	}
	var e *entry
	if s.book.find(counterOf(ch)) != nil {
		e = s.book.open(counterOf(ch), ch.Shared, now)
		s.book.edit(e, now, func() { s.startPeriod(e, ch.Anchor, now) })
	} else { // a request that is refused leaves nothing behind
		e = &entry{key: ch.Digest, terms: unique.Make(terms{ch.Rule, ch.Limit, ch.Shared})}
		s.startPeriod(e, ch.Anchor, now)
	}
	if s.shareOf(e).judge(ch, now) && ch.StartsBan && op == store.Take {
		s.oweBan(ch, now)
		ch.Verdict, ch.BanLeft, ch.Remaining = store.Banned, ch.Ban, 0
		ch.RetryAfter, ch.ResetAfter = max(ch.RetryAfter, ch.Ban), max(ch.ResetAfter, ch.Ban)
	}
}

// serve takes a charge that the store will hear of later.
func (s *shared) serve(ch *store.Charge, now float64) {
	if ch.Taken = isCounted(ch); !ch.Taken || ch.Cost == 0 {
		return
	}
	e := s.owe(counterOf(ch), ch, now, func(e *entry) {
		ch.Receipt = int64(s.shareOf(e).serve(float64(ch.Cost), now))
		if ch.Provisional {
			e.extended().pending += float64(ch.Cost)
		}
	})
	ch.Remaining, ch.ResetAfter = max(ch.Remaining-ch.Cost, 0), duration(e.idleAt()-now)
	e.describePeriod(ch, now)
}

func (s *shared) oweBan(ch *store.Charge, now float64) {
	s.owe(banOf(ch), ch, now, func(e *entry) {
		e.setMarks([]mark{{until: max(e.idleAt(), now+span(ch.Ban)), count: 1}})
	})
}

// owe makes a change to an entry that the store is to be told of.
func (s *shared) owe(c id, ch *store.Charge, now float64, change func(*entry)) *entry {
	e := s.book.open(c, ch.Shared, now)
	s.book.edit(e, now, func() {
		e.setLabel(ch.Key, s.recoverable == nil)
		s.startPeriod(e, ch.Anchor, now)
		change(e)
	})
	s.alerts.suspect(ch)
	s.sweepBy(e.idleAt(), now)
	s.payAfter(payInterval)
	return e
}
