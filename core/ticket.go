package core

import (
	"context"
	"fmt"
	"net/http"
	"runtime"

	"github.com/weir/weir/internal/breaker"
)

// A Ticket is a decision about work that is still going on. Its methods are
// safe for concurrent use, and do nothing on a refused ticket. All but Context
// also take a nil one.
type Ticket struct {
	Decision

	// Shown is the limit for a response's headers. If its Rule is empty, there is none.
	Shown Standing

	work    *work // nil if refused; apart, so that it can be ended once the Ticket is collected
	cleanup runtime.Cleanup
}

func (l *Limiter) newTicket(ctx context.Context, a *attempt, adm *Admission) *Ticket {
	t := &Ticket{Decision: adm.Decision, Shown: adm.Shown}
	if t.Allowed {
		t.work = l.newWork(ctx, a)
	}
	return t
}

func (t *Ticket) isLive() bool { return t != nil && t.work != nil }

// Context returns the context to do the work with. It is the one that the ticket
// was acquired with, has the breaker's deadline too, and takes a [Report]. That of
// a refused ticket has ended, with a [*RefusedError] as its cause.
func (t *Ticket) Context() context.Context {
	if t.work == nil {
		ctx, cancel := context.WithCancelCause(context.Background())
		cancel(&RefusedError{t.Decision})
		return ctx
	}
	t.work.usesContext.Store(true)
	return t.work.ctx
}

// TimedOut reports whether the work has run past its breaker's Timeout.
func (t *Ticket) TimedOut() bool { return t.isLive() && t.work.timedOut() }

// Detach is for an adapter whose handler has returned before its status is
// known. If the request's context has not ended yet, its end no longer counts as
// a client that left or a failure: outer middleware may cancel it on the way out.
func (t *Ticket) Detach() {
	if t.isLive() && t.work.parent.Err() == nil {
		t.work.detached.Store(true)
	}
}

// Settle corrects the cost to n on every rule, at most once. What is less than
// was charged is refunded, and what is more is charged now, even past the limit.
// If a shared store is down, it is told when it is back.
func (t *Ticket) Settle(n int) error {
	if n < 0 {
		return fmt.Errorf("weir: %w, got %d", ErrNegativeCost, n)
	}
	if !t.isLive() {
		return nil
	}
	defer runtime.KeepAlive(t)
	return t.work.close(func(*rule, int) int { return n }, false, breaker.Excluded)
}

// Done releases the ticket's Concurrent slots, at most once. To a breaker the
// work has succeeded, unless it timed out or was cancelled; to tell it of a
// failure, call Finish.
func (t *Ticket) Done() {
	if t.isLive() {
		t.work.end(t.work.verdict(http.StatusOK))
		t.unwatch()
	}
}

// Finish is Done with the work's HTTP status, or 0 if nothing was written. It
// settles each rule by its Settle function, unless Settle was called. A status
// of 500 or more is a failure to a breaker.
func (t *Ticket) Finish(status int) {
	if !t.isLive() {
		return
	}
	defer t.unwatch()
	verdict := t.work.verdict(status)
	defer t.work.end(verdict) // if a Settle function panics
	o := t.work.outcome(status)
	_ = t.work.close(func(r *rule, cost int) int { // the ledger logs what it cannot settle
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
	if !t.isLive() {
		return nil
	}
	return t.work.keepSlots()
}
