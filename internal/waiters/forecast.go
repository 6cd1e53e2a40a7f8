package waiters

import (
	"context"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

// Late reports whether w, just parked behind others, is sure not to pass before ctx's
// deadline. r then holds its refusal, with a RetryAfter that counts those ahead.
// gather must make r afresh, since the ledger may change what it decides.
func (w *Waiter) Late(ctx context.Context, r *ledger.Request, gather func() error) bool {
	deadline, ok := ctx.Deadline()
	if !ok || !w.behind || w.asked && gather() != nil {
		return false
	}
	left, charges := time.Until(deadline), r.Charges
	ahead, due := w.before()
	latest, costs := max(time.Until(due), 0), make([]int, len(charges))
	for i := range charges {
		if ch := &charges[i]; w.competesFor(ch) {
			costs[i] = max(ch.Cost, 1)
			_, wait := split(ch.Limit, ahead+costs[i]+2*ch.Limit.Capacity())
			latest = max(latest, time.Until(due)+wait)
			ch.Cost, _ = split(ch.Limit, ahead+costs[i])
		}
	}
	if latest < left || w.owner.Ledger.Decide(ctx, store.Peek, r) != nil { // most deadlines are far enough to need no call
		return false
	}
	stillAhead, _ := w.before()
	late := false
	for i := range charges {
		ch := &charges[i]
		if isGuess(ch) || costs[i] > 0 && stillAhead < ahead {
			ch.Verdict, ch.RetryAfter, ch.ResetAfter = store.Fits, 0, 1 // a guess, or it counts some twice
		}
		if costs[i] > 0 {
			addRounds(ch, stillAhead+costs[i])
		}
		late = late || ch.RetryAfter >= left && !ch.DryRun
	}
	return late
}

// before returns the cost that is ahead of w, and when the front should pass.
func (w *Waiter) before() (cost int, due time.Time) {
	w.owner.mu.Lock()
	defer w.owner.mu.Unlock()
	if !w.parked {
		return 0, due
	}
	return min(w.ahead, w.line.cost-w.cost), w.line.claim.due
}

// competesFor reports whether those ahead are sure to use up the counter of a charge.
// They may get an estimate back, a quota may get a credit, and a leaky bucket's queue is the store's business.
func (w *Waiter) competesFor(ch *store.Charge) bool {
	return ch.Rule == w.line.counter.Rule && limitset.IsRate(ch.Limit) && !limitset.IsLeaky(ch.Limit) &&
		!limitset.IsQuota(ch.Limit) && !ch.Provisional && ch.Limit.Admits(ch.Cost)
}

// split divides an amount that may be more than a limit holds into a part that the
// store can be asked about, and the time that the rest takes at the least.
func split(l store.Limit, amount int) (part int, rest time.Duration) {
	part = (amount-1)%l.Capacity() + 1
	if l.Algorithm() == store.AlgTokenBucket {
		part = min(amount, l.Capacity())
	}
	windows := float64(amount-part) / float64(l.Count())
	return part, time.Duration(min(windows*float64(l.Window()), micros.Max*1000))
}

// addRounds adds the time for the rest of an amount to the store's answer about its part.
func addRounds(ch *store.Charge, amount int) {
	_, rest := split(ch.Limit, amount)
	if ch.Limit.Algorithm() == store.AlgFixedWindow && ch.Verdict == store.Fits && ch.ResetAfter > 0 {
		rest -= ch.Limit.Window() - ch.ResetAfter // the first of them is running already
	}
	if ch.RetryAfter += max(rest, 0); ch.Verdict == store.Fits && ch.RetryAfter > 0 {
		ch.Verdict = store.Exceeded
	}
}
