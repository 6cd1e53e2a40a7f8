package core

import (
	"context"
	"fmt"
	"runtime"

	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/internal/work"
)

// A Ticket is a decision about work that is still going on. Its methods are
// safe for concurrent use, and do nothing on a refused ticket. All but Context
// also take a nil one.
type Ticket struct {
	Decision

	// Shown is the limit for a response's headers. If its Rule is empty, there is none.
	Shown Standing

	work     *work.Work     // nil if refused; apart, so that it can be ended once the Ticket is collected
	req      *request.State // only for a Settle function of the user's own
	pauseKey string
	cleanup  runtime.Cleanup
}

func (p *Policy) newTicket(ctx context.Context, a *attempt, adm *Admission) *Ticket {
	t := &Ticket{Decision: adm.Decision, Shown: adm.Shown}
	if !t.Allowed {
		return t
	}
	held := p.limiter.work.Hold(&a.Request, a.guards)
	for _, ln := range a.lines {
		held.Counters, held.Rules = append(held.Counters, ln.counter()), append(held.Rules, &ln.rule.billing)
		if ln.rule.Settle != nil && !ln.rule.billing.Stock && t.req == nil && a.req.HTTP != nil {
			t.req = new(a.req)
		}
	}
	held.Settles, held.InHandler = a.settles, a.mode&inHandler != 0
	held.Incoming, held.Direct = a.req.HTTP != nil && !a.req.Outbound, a.req.HTTP == nil
	if held.Guarded = nil; len(a.guarded) > 0 {
		held.Guarded = &a.guarded[0].billing
	}
	if a.req.Outbound {
		t.pauseKey = a.pauseKey()
	}
	t.work = p.limiter.work.Start(ctx, held)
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
	return t.work.Context()
}

// TimedOut reports whether the work has run past its breaker's Timeout.
func (t *Ticket) TimedOut() bool { return t.isLive() && t.work.TimedOut() }

// Detach is for an adapter whose handler has returned before its status is
// known. If the request's context has not ended yet, its end no longer counts as
// a client that left or a failure: outer middleware may cancel it on the way out.
func (t *Ticket) Detach() {
	if t.isLive() {
		t.work.Detach()
	}
}

// Settle corrects the cost to n, at most once and in place of any report, on the rules that
// [Call.Cost] is about. 0 makes the request free on every rule. What is less than was charged
// is refunded, and what is more is charged now, even past the limit. If a shared store is down,
// it is told when it is back.
func (t *Ticket) Settle(n int) error {
	if n < 0 {
		return fmt.Errorf("weir: %w, got %d", ErrNegativeCost, n)
	}
	if !t.isLive() {
		return nil
	}
	defer runtime.KeepAlive(t)
	return unavailable(t.work.Settle(n))
}

// Done releases the ticket's Concurrent slots, at most once, and bills what was given to
// [Report]; any other charge stands. To a breaker the work has succeeded, unless it timed
// out or was cancelled; to tell it of a failure, call Finish.
func (t *Ticket) Done() {
	if t.isLive() {
		t.cleanup.Stop()
		t.work.Done(t.req)
		runtime.KeepAlive(t)
	}
}

// Finish is Done with the work's HTTP status, or 0 if nothing was written. It
// settles each rule by its Settle function, unless Settle was called. A status
// of 500 or more is a failure to a breaker.
func (t *Ticket) Finish(status int) {
	if t.isLive() {
		t.cleanup.Stop()
		t.work.Finish(t.req, status)
		runtime.KeepAlive(t)
	}
}

// KeepSlots is for an adapter whose handler has hijacked its connection. The
// ticket ends as usual, but holds its Concurrent slots until release has been
// called too. release is nil if it holds none.
func (t *Ticket) KeepSlots() (release func()) {
	if !t.isLive() {
		return nil
	}
	return t.work.KeepSlots()
}
