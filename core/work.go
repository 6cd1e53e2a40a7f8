package core

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/breaker"
	"github.com/weir/weir/store"
)

// work is what an allowed ticket holds.
type work struct {
	limiter     *Limiter
	parent, ctx context.Context
	cancel      context.CancelFunc // of the breaker's deadline
	deadline    time.Time
	notes       *notes

	// The end of parent says something about the work only if that runs under it.
	usesContext, detached atomic.Bool

	mu sync.Mutex
	attempt
	settled, done bool
	watched       bool // counted in limiter.dropped
	keepers       int  // calls of KeepSlots that are not yet released
	stopWaiting   func() bool
}

func (l *Limiter) newWork(ctx context.Context, a *attempt) *work {
	w := &work{limiter: l, parent: ctx, ctx: ctx}
	w.Request, w.lines, w.guards = a.Keep(), slices.Clone(a.lines), slices.Clone(a.guards)
	w.req, w.mode, w.slotted, w.settles = a.req, a.mode, a.slotted, a.settles
	if a.req.Outbound {
		w.paying = slices.Clone(a.paying)
	}
	w.usesContext.Store(a.req.HTTP != nil)
	if a.settles || len(a.guards) > 0 {
		w.ctx, w.notes = withNotes(ctx, a.req.Outbound || a.req.HTTP == nil)
	}
	if timeout := a.breakerTimeout(); timeout > 0 {
		w.deadline = time.Now().Add(timeout)
		w.ctx, w.cancel = context.WithDeadlineCause(w.ctx, w.deadline, errBreakerTimeout)
	}
	return w
}

// endWith ends the work when ctx ends.
func (w *work) endWith(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopWaiting = context.AfterFunc(ctx, func() { w.end(w.verdict(http.StatusOK)) })
}

func (w *work) timedOut() bool {
	return w.cancel != nil && errors.Is(context.Cause(w.ctx), errBreakerTimeout)
}

func (w *work) parentErr() error {
	if w.detached.Load() || !w.usesContext.Load() {
		return nil
	}
	return w.parent.Err()
}

// verdict is what a breaker makes of the work's end.
func (w *work) verdict(status int) breaker.Outcome {
	switch {
	case len(w.guards) == 0:
		return breaker.Excluded
	case w.timedOut(), w.cancel != nil && !w.usesContext.Load() && time.Until(w.deadline) <= 0:
		return breaker.Failed
	case errors.Is(w.parentErr(), context.Canceled) || w.notes.refused.Load() && status >= http.StatusTooManyRequests:
		return breaker.Excluded
	case status >= 500 || w.parentErr() != nil:
		return breaker.Failed
	}
	return breaker.Succeeded
}

// end ends the work, and leaves its charges as they are.
func (w *work) end(verdict breaker.Outcome) { _ = w.close(nil, true, verdict) } // the ledger logs a failure

// close settles the charges if finalCost is not nil, and ends the work if done
// is set, in one call of the store.
func (w *work) close(finalCost func(r *rule, cost int) int, done bool, verdict breaker.Outcome) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	settle, done := finalCost != nil && !w.settled, done && !w.done
	if !settle && !done {
		return nil
	}
	if settle {
		w.settled = true
		w.setFinalCosts(finalCost)
	}
	if done {
		w.done = true
		defer w.tidy(verdict) // last, since it logs, and a log handler may panic
	}
	err := w.limiter.ledger.Settle(w.parent, &w.Request, func(ch *store.Charge) bool {
		if isConcurrent(ch.Limit) {
			return done && w.keepers == 0
		}
		if !settle {
			ch.Final = ch.Cost
		}
		return isRate(ch.Limit) && !isLeaky(ch.Limit) && (ch.Provisional || ch.Final != ch.Cost)
	})
	w.limiter.wake(&w.attempt)
	for i := range w.Charges {
		w.Charges[i].Provisional = false
	}
	return unavailable(err)
}

// setFinalCosts asks once for each rule.
func (w *work) setFinalCosts(finalCost func(r *rule, cost int) int) {
	for i := range w.Charges {
		if ch := &w.Charges[i]; i > 0 && w.lines[i].rule == w.lines[i-1].rule {
			ch.Final = w.Charges[i-1].Final
		} else {
			ch.Final = finalCost(w.lines[i].rule, ch.Cost)
		}
	}
}

func (w *work) tidy(verdict breaker.Outcome) {
	if w.watched {
		w.limiter.dropped.open.Add(-1)
	}
	if w.stopWaiting != nil {
		w.stopWaiting()
	}
	if w.cancel != nil {
		w.cancel()
	}
	w.leaveBreakers(verdict)
	for i := 0; !w.settled && w.mode&inHandler != 0 && i < len(w.lines); i++ {
		if r := w.lines[i].rule; r.Settle != nil {
			r.warn(unsettledMistake)
		}
	}
}

func (w *work) keepSlots() (release func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.done || !w.slotted {
		return nil
	}
	w.keepers++
	return sync.OnceFunc(func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.keepers--; w.keepers == 0 && w.done {
			_ = w.limiter.ledger.Settle(w.parent, &w.Request, func(ch *store.Charge) bool { return isConcurrent(ch.Limit) }) // logged there
			w.limiter.wake(&w.attempt)
		}
	})
}
