package ledger

import (
	"context"
	"errors"
	"slices"

	"github.com/weir/weir/store"
)

// maxTries bounds how often a request restores lost data and asks again.
const maxTries = 3

// decide goes from the cheapest source of an answer to the dearest, and stops at
// a refusal: what this instance already knows, its Instance rules, the store, and
// its own share for what the store could not answer.
func (s *shared) decide(ctx context.Context, op store.Op, r *Request) error {
	r.prepare()
	refused, behind := op == store.Take && r.blocked(), false
	if !refused {
		refused, behind = s.fromMemory(op, r)
	}
	if refused {
		r.Degraded = s.health.degraded.Load()
		return nil
	}
	s.applyLocal(op, r, func(i int) bool { return r.Lines[i].Instance })
	var err error
	if (op == store.Peek || !r.refused()) && slices.ContainsFunc(r.Lines, func(ln Line) bool { return ln.place == unanswered }) {
		if s.askUntilLevel(ctx, op, r, behind); op == store.Take {
			err = s.awaitReserves(ctx, r)
		}
	}
	if err == nil && r.failedWith(nil) != nil {
		err = s.fallBack(ctx, op, r)
	}
	if err != nil || r.refused() {
		s.refund(ctx, r, func(int) bool { return true })
	} else if r.Degraded {
		s.confirm(ctx, r)
	}
	return err
}

// confirm makes final what the store took provisionally in one step, when the next failed.
func (s *shared) confirm(ctx context.Context, r *Request) {
	s.settle(ctx, r, func(i int) bool {
		ch := &r.Charges[i]
		if ch.Provisional == r.Lines[i].provisional {
			return false
		}
		ch.Final = ch.Cost
		return true
	})
	for i := range r.Charges {
		r.Charges[i].Provisional = r.Lines[i].provisional
	}
}

// fromMemory repeats a recent refusal, or else draws on reserves. It also reports
// whether the store may be behind this instance on any counter that is left.
func (s *shared) fromMemory(op store.Op, r *Request) (refused, behind bool) {
	var buf [8]*entry
	entries := buf[:0]
	now := s.lock()
	defer s.unlock()
	for i := range r.Charges {
		ch, ln := &r.Charges[i], &r.Lines[i]
		var e *entry
		if !ln.Instance {
			e = s.book.find(counterOf(ch))
		}
		if entries = append(entries, e); op == store.Take && e.repeatRefusal(ch, now) {
			ln.place, refused = repeated, true
		}
	}
	if refused && r.keepRefusals() {
		return true, false
	}
	for i, e := range entries {
		ch, ln := &r.Charges[i], &r.Lines[i]
		if ln.Instance {
			continue
		}
		if !ln.Settles {
			ch.Hold = s.holdOf(ch.Limit)
		}
		if op == store.Take && s.draw(e, ch, now) {
			ln.place = inReserve
			continue
		}
		s.noteLoss(ch.Digest)
		behind = behind || e != nil && e.served > 0 || s.dueOf(ch, e) != nil
	}
	return false, behind
}

// askUntilLevel is ask, and again if the store turns out to have lost data.
func (s *shared) askUntilLevel(ctx context.Context, op store.Op, r *Request, behind bool) {
	s.ask(ctx, op, r, behind)
	for try := 1; try < maxTries && r.failedWith(store.ErrLost) != nil; try++ {
		s.refund(ctx, r, func(i int) bool { return r.Lines[i].place == inStore })
		r.unanswer(inStore, unanswered)
		s.ask(ctx, op, r, true)
	}
}

// ask has the store answer the charges that have no answer yet. Those that it
// does not answer get an Err.
func (s *shared) ask(ctx context.Context, op store.Op, r *Request, behind bool) {
	open := func(i int) bool { return r.Lines[i].place == unanswered && r.Charges[i].Err == nil }
	if s.closed.Load() {
		s.failed(errClosed, s.now())
		r.failWhere(op, open, errClosed)
	} else if behind {
		s.catchUp(ctx, op, r, open)
		s.holdToShares(op, r, open)
	}
	s.askStore(ctx, op, r, open)
}

// askStore sends the open charges, and takes in the answers.
func (s *shared) askStore(ctx context.Context, op store.Op, r *Request, open func(i int) bool) {
	sent := s.now()
	r.applyTo(inStore, open, func(charges []store.Charge) {
		if s.call(ctx, op, charges) != nil && op == store.Take {
			s.undoWhenKnown(ctx, charges)
		}
	})

	now := s.lock()
	defer s.unlock()
	for i := range r.Charges {
		ch, ln := &r.Charges[i], &r.Lines[i]
		// A store that needs several steps asks no more after a refusal.
		if ch.Err == nil && (ln.place != inStore || ch.Result == store.Result{}) {
			continue
		}
		s.noteOutcome(ctx, ch, now)
		if s.noteLoss(ch.Digest); ch.Err == nil {
			s.learn(op, ch, ln, sent, now)
		}
	}
	s.makeRoom(now)
}

var errGrace = errors.New("the store has only just recovered")

// holdToShares keeps the counters that are in their grace from the store.
func (s *shared) holdToShares(op store.Op, r *Request, open func(i int) bool) {
	now := s.lock()
	defer s.unlock()
	r.failWhere(op, func(i int) bool {
		ch := &r.Charges[i]
		if !open(i) || r.Lines[i].Failure != FailLocal || now >= s.book.pageOf(ch.Digest).graceEnd || s.instancesOf(ch.Rule) == 1 {
			return false
		}
		e := s.book.find(counterOf(ch))
		return e != nil && e.served > 0
	}, errGrace)
}

// applyLocal has this process's memory answer the charges that are picked.
func (s *shared) applyLocal(op store.Op, r *Request, picked func(i int) bool) {
	r.applyTo(inLocal, picked, func(charges []store.Charge) {
		for i := range charges {
			charges[i].Key = localKey(charges[i].Digest)
		}
		_ = s.local.Apply(context.Background(), op, charges) // never fails
	})
}

// localKey is a key's name in the memory beside a shared store. It is the
// digest, which is all that another instance's Reset tells.
func localKey(key store.Digest) string {
	if key == globalDigest {
		return ""
	}
	return string(key[:])
}

var globalDigest = store.DigestOf("")
