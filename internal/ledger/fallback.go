package ledger

import (
	"context"

	"github.com/weir/weir/store"
)

// applyShared answers a request's charges where the store is shared. It goes
// from the cheapest source to the dearest, and stops at a refusal: what this
// instance already knows, its Instance rules, the store, and local counters for
// what the store could not answer.
func (l *Ledger) applyShared(ctx context.Context, op store.Op, a *Request) error {
	for i := range a.Lines {
		a.Lines[i].place = unanswered
	}
	if op == store.Take && (a.blocked() || l.shared.refusals.recall(a)) {
		a.Degraded = l.shared.degraded.Load()
		return nil
	}
	l.applyLocal(ctx, op, a, func(i int) bool { return a.Lines[i].Instance })
	if op == store.Take && a.refused() {
		return nil
	}

	var err error
	sent := l.shared.clock.Now()
	a.applyTo(inStore, func(i int) bool { return a.Lines[i].place == unanswered }, func(charges []store.Charge) {
		err = l.shared.apply(ctx, l.config.Timeout, op, charges)
	})
	l.shared.refusals.remember(a, sent)
	if err != nil {
		err = l.fallBack(ctx, op, a)
	}
	if err != nil || a.refused() {
		l.Refund(ctx, a, func(*store.Charge) bool { return true })
	}
	return err
}

// blocked answers for limits of 0, which need no store.
func (a *Request) blocked() (found bool) {
	for i := range a.Charges {
		if ch := &a.Charges[i]; !ch.DryRun && !ch.Limit.Admits(0) {
			ch.Result, a.Lines[i].place, found = store.Result{Verdict: store.Never}, recalled, true
		}
	}
	return found
}

func (a *Request) refused() bool {
	for i := range a.Charges {
		if ch := &a.Charges[i]; ch.Verdict != store.Fits && !ch.DryRun {
			return true
		}
	}
	return false
}

// applyTo has apply answer the charges that are picked, and notes the place.
func (a *Request) applyTo(p place, picked func(i int) bool, apply func([]store.Charge)) {
	var buf [16]int
	indexes := buf[:0]
	for i := range a.Charges {
		if picked(i) {
			indexes, a.Lines[i].place = append(indexes, i), p
		}
	}
	switch len(indexes) {
	case 0:
	case len(a.Charges):
		apply(a.Charges)
	default:
		a.batch = a.batch[:0]
		for _, i := range indexes {
			a.batch = append(a.batch, a.Charges[i])
		}
		apply(a.batch)
		for j, i := range indexes {
			a.Charges[i] = a.batch[j]
		}
	}
}

func (l *Ledger) applyLocal(ctx context.Context, op store.Op, a *Request, picked func(i int) bool) {
	a.applyTo(inLocal, picked, func(charges []store.Charge) {
		for i := range charges {
			charges[i].Key = localKey(charges[i].Key)
		}
		_ = l.local.Apply(ctx, op, charges) // never fails
	})
}

// localKey is a key's name in the memory beside a shared store. It is the
// digest, which is all that another instance's Reset tells.
func localKey(key string) string {
	if key == "" {
		return ""
	}
	digest := store.DigestOf(key)
	return string(digest[:])
}

// fallBack decides the charges that the store could not, by their rules' failure modes.
func (l *Ledger) fallBack(ctx context.Context, op store.Op, a *Request) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	a.Degraded = true
	a.blocked() // a Peek has not looked yet
	closed := -1
	for i := range a.Charges {
		ch, ln := &a.Charges[i], &a.Lines[i]
		if ch.Err == nil {
			continue
		}
		if ln.place = unanswered; l.shared.refusals.recallBan(ch) {
			ln.place = recalled
		} else if ln.Failure == FailClosed && !ch.DryRun && closed < 0 {
			closed = i
		}
	}
	if a.refused() && (op == store.Take || closed >= 0) {
		return nil
	}
	if closed >= 0 {
		return &FailedClosed{a.Charges[closed].Rule, a.Charges[closed].Err}
	}
	l.applyLocal(ctx, op, a, func(i int) bool {
		ch := &a.Charges[i]
		if ch.Err == nil || a.Lines[i].Failure != FailLocal {
			return false
		}
		if ch.Shared {
			ch.Limit = shareOf(ch.Limit, ch.Cost, int(l.instances.Load()))
		}
		return true
	})
	return nil
}

// shareOf divides a limit among instances, but not below a cost that the whole admits.
func shareOf(whole store.Limit, cost, instances int) store.Limit {
	share := whole.Resize(func(n int) int { return (n + instances - 1) / instances })
	if share.Admits(cost) || !whole.Admits(cost) {
		return share
	}
	if share.Algorithm() == store.AlgTokenBucket {
		return store.TokenBucket(share.Count(), share.Window(), cost)
	}
	return share.Resize(func(n int) int { return max(n, cost) })
}
