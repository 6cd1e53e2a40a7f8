package core

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/breaker"
	"github.com/weir/weir/store"
)

// A Ticket is a decision about work that is still going on. Its methods are
// safe for concurrent use, and do nothing on a refused ticket. All but Context
// also take a nil one.
type Ticket struct {
	Decision

	// Shown is the limit for a response's headers. If its Rule is empty, there is none.
	Shown Standing

	limiter     *Limiter
	parent, ctx context.Context
	cancel      context.CancelFunc // of the breaker's deadline
	notes       *notes
	detached    atomic.Bool

	mu            sync.Mutex
	work          attempt
	settled, done bool
	keepers       int // calls of KeepSlots that are not yet released
	stopWatching  func() bool
}

func (l *Limiter) newTicket(ctx context.Context, a *attempt, adm *Admission) *Ticket {
	t := &Ticket{Decision: adm.Decision, Shown: adm.Shown, limiter: l, parent: ctx, ctx: ctx}
	if !t.Allowed {
		t.settled, t.done = true, true
		return t
	}
	t.work = attempt{
		req: a.req, mode: a.mode, slotted: a.slotted, settles: a.settles,
		Request: a.Keep(), lines: slices.Clone(a.lines), guards: slices.Clone(a.guards),
	}
	if a.settles || len(a.guards) > 0 {
		t.ctx, t.notes = withNotes(ctx, a.req.Outbound || a.req.HTTP == nil)
	}
	if timeout := a.breakerTimeout(); timeout > 0 {
		t.ctx, t.cancel = context.WithTimeoutCause(t.ctx, timeout, errBreakerTimeout)
	}
	return t
}

// handlerGrace is how long a handler may keep its ticket after its client has left.
const handlerGrace = time.Minute

// doneWith ends a ticket that its owner forgets.
func (t *Ticket) doneWith(ctx context.Context) {
	if !t.work.needsEnd() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopWatching = context.AfterFunc(ctx, func() {
		if t.work.mode&inHandler == 0 {
			t.Done()
			return
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		if !t.done {
			t.stopWatching = time.AfterFunc(handlerGrace, t.Done).Stop
		}
	})
}

// Context returns the context to do the work with. It has the breaker's
// deadline, and takes a [Report].
func (t *Ticket) Context() context.Context { return t.ctx }

// TimedOut reports whether the work has run past its breaker's Timeout.
func (t *Ticket) TimedOut() bool {
	return t != nil && t.cancel != nil && errors.Is(context.Cause(t.ctx), errBreakerTimeout)
}

// Detach is for an adapter whose handler has returned before its status is
// known. If the request's context has not ended yet, its end no longer counts as
// a client that left or a failure: outer middleware may cancel it on the way out.
func (t *Ticket) Detach() {
	if t != nil && t.parent.Err() == nil {
		t.detached.Store(true)
	}
}

func (t *Ticket) parentErr() error {
	if t.detached.Load() {
		return nil
	}
	return t.parent.Err()
}

// Settle corrects the cost to n on every rule, at most once. What is less than
// was charged is refunded, and what is more is charged now, even past the limit.
func (t *Ticket) Settle(n int) error {
	if n < 0 {
		return fmt.Errorf("weir: %w, got %d", ErrNegativeCost, n)
	}
	return t.close(func(*rule, int) int { return n }, false, breaker.Excluded)
}

// Done releases the ticket's Concurrent slots, at most once. To a breaker the
// work has succeeded, unless it timed out or was cancelled; to tell it of a
// failure, call Finish.
func (t *Ticket) Done() {
	if t != nil {
		_ = t.close(nil, true, t.verdict(http.StatusOK)) // logged by the limiter
	}
}

// Finish is Done with the work's HTTP status, or 0 if nothing was written. It
// settles each rule by its Settle function, unless Settle was called. A status
// of 500 or more is a failure to a breaker.
func (t *Ticket) Finish(status int) {
	if t == nil || !t.Allowed {
		return
	}
	verdict := t.verdict(status)
	defer func() { _ = t.close(nil, true, verdict) }() // if a Settle function panics
	o := t.outcome(status)
	_ = t.close(func(r *rule, cost int) int { // logged by the limiter
		if r.Settle == nil {
			return cost
		}
		o.Cost = cost
		final := r.Settle(o)
		if final < 0 || final < cost && o.Status == statusClientLeft {
			return cost
		}
		return final
	}, true, verdict)
}

// KeepSlots is for an adapter whose handler has hijacked its connection. The
// ticket ends as usual, but holds its Concurrent slots until release has been
// called too. release is nil if it holds none.
func (t *Ticket) KeepSlots() (release func()) {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.done || !t.work.slotted {
		return nil
	}
	t.keepers++
	return sync.OnceFunc(func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.keepers--; t.keepers == 0 && t.done {
			_ = t.limiter.ledger.Settle(t.parent, &t.work.Request, func(ch *store.Charge) bool { return isConcurrent(ch.Limit) }) // logged there
		}
	})
}

// close settles the charges if finalCost is not nil, and ends the work if done
// is set, in one call of the store.
func (t *Ticket) close(finalCost func(r *rule, cost int) int, done bool, verdict breaker.Outcome) error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	settle, done := finalCost != nil && !t.settled, done && !t.done
	if !settle && !done {
		return nil
	}
	if settle {
		t.settled = true
		t.setFinalCosts(finalCost)
	}
	if done {
		t.done = true
		t.endWork(verdict)
	}
	err := t.limiter.ledger.Settle(t.parent, &t.work.Request, func(ch *store.Charge) bool {
		if isConcurrent(ch.Limit) {
			return done && t.keepers == 0
		}
		if !settle {
			ch.Final = ch.Cost
		}
		return !isLeaky(ch.Limit) && (ch.Provisional || ch.Final != ch.Cost)
	})
	for i := range t.work.Charges {
		t.work.Charges[i].Provisional = false
	}
	return unavailable(err)
}

// setFinalCosts asks once for each rule.
func (t *Ticket) setFinalCosts(finalCost func(r *rule, cost int) int) {
	for i := range t.work.Charges {
		if ch := &t.work.Charges[i]; i > 0 && t.work.lines[i].rule == t.work.lines[i-1].rule {
			ch.Final = t.work.Charges[i-1].Final
		} else {
			ch.Final = finalCost(t.work.lines[i].rule, ch.Cost)
		}
	}
}

func (t *Ticket) endWork(verdict breaker.Outcome) {
	for i := 0; !t.settled && t.work.mode&inHandler != 0 && i < len(t.work.lines); i++ {
		if r := t.work.lines[i].rule; r.Settle != nil {
			r.warn(unsettledMistake)
		}
	}
	t.work.leaveBreakers(verdict)
	if t.stopWatching != nil {
		t.stopWatching()
	}
	if t.cancel != nil {
		t.cancel()
	}
}

// verdict is what a breaker makes of the work's end.
func (t *Ticket) verdict(status int) breaker.Outcome {
	switch {
	case len(t.work.guards) == 0:
		return breaker.Excluded
	case t.TimedOut():
		return breaker.Failed
	case errors.Is(t.parentErr(), context.Canceled) || t.notes.refused.Load() && status >= http.StatusTooManyRequests:
		return breaker.Excluded
	case status >= 500 || t.parentErr() != nil:
		return breaker.Failed
	}
	return breaker.Succeeded
}
