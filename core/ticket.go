package core

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"slices"

	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/internal/rulelog"
	"github.com/weir/weir/internal/work"
)

// A Ticket is a decision about work that is still going on. Its methods are
// safe for concurrent use, and do nothing on a refused ticket. All but Context
// also take a nil one.
type Ticket struct {
	Decision

	// Shown is the limit for a response's headers. If its Rule is empty, there is none.
	Shown Standing

	work     *work.Work // nil if refused; apart, so that it can be ended once the Ticket is collected
	policy   *Policy
	req      request.State
	holder   *rule // one that waits for the end, if any does
	pauseKey string
	cleanup  runtime.Cleanup
}

func (p *Policy) newTicket(ctx context.Context, a *attempt, adm *Admission) *Ticket {
	t := &Ticket{Decision: adm.Decision, Shown: adm.Shown, policy: p, req: a.req}
	if !t.Allowed {
		return t
	}
	held := work.Held{
		Request: a.Keep(), Counters: a.counters(), Guards: slices.Clone(a.guards),
		Settles: a.settles, Incoming: a.req.HTTP != nil && !a.req.Outbound, Direct: a.req.HTTP == nil,
	}
	if len(a.guarded) > 0 {
		t.holder = a.guarded[0]
	}
	for i, ln := range a.lines {
		if ch := &a.Charges[i]; limitset.IsConcurrent(ch.Limit) || ch.Provisional {
			t.holder = ln.rule
		}
		if log := ln.rule.log; ln.rule.Settle != nil && a.mode&inHandler != 0 {
			held.Unsettled = func() { log.Once(rulelog.Unsettled) }
		}
	}
	if a.req.Outbound {
		t.pauseKey = a.pauseKey()
	}
	t.work = p.limiter.work.Start(ctx, held)
	return t
}

// watch is for a ticket that weir's caller must end, and may forget to.
func (t *Ticket) watch() {
	if r := t.holder; r != nil {
		t.cleanup = work.Watch(t, t.work, func() {
			if r.log.DroppedTicket.Due() {
				r.log.Error("weir: a ticket was dropped unfinished, and held its place until it was collected",
					"fix", "defer ticket.Done() or ticket.Finish(status), or use Policy.Do")
			}
		})
	}
}

func (t *Ticket) end(status int, finalCost work.FinalCost) {
	if t.isLive() {
		t.cleanup.Stop()
		t.work.End(status, finalCost)
		runtime.KeepAlive(t)
	}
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
	return unavailable(t.work.Settle(func(string, int) int { return n }))
}

// Done releases the ticket's Concurrent slots, at most once. To a breaker the
// work has succeeded, unless it timed out or was cancelled; to tell it of a
// failure, call Finish.
func (t *Ticket) Done() { t.end(http.StatusOK, nil) }

// Finish is Done with the work's HTTP status, or 0 if nothing was written. It
// settles each rule by its Settle function, unless Settle was called. A status
// of 500 or more is a failure to a breaker.
func (t *Ticket) Finish(status int) {
	t.end(status, func(rule string, cost int) int {
		r := t.policy.rule(rule)
		if r == nil || r.Settle == nil {
			return cost
		}
		o := t.outcome(status, cost)
		final := r.Settle(o)
		if final < 0 || final < cost && o.Status == work.StatusClientLeft {
			return cost
		}
		return final
	})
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
