// Package work follows an allowed request until it ends. It then settles the request's
// charges, releases its slots, leaves its guards and wakes whoever waits for that.
package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/rulelog"
	"github.com/weir/weir/internal/waiters"
)

// StatusClientLeft is nginx's status for a request that its client gave up.
const StatusClientLeft = 499

var errTimeout = fmt.Errorf("weir: the breaker's timeout has passed: %w", context.DeadlineExceeded)

// A Tracker is what all the work of one limiter shares.
type Tracker struct {
	Ledger  *ledger.Ledger
	Waiters *waiters.Lines
	Log     *slog.Logger
	Settles func(rule string) bool // a rule of this name has a Settle function

	strayReport rulelog.EveryMinute
	spare       sync.Pool // of *Held

	open    atomic.Int64 // watched work that has not ended
	ticking atomic.Bool
	dropped atomic.Pointer[droppedWork]
}

// Held is what a request has taken, and how it came. It is used again once the work is over.
type Held struct {
	ledger.Request
	Counters []waiters.Counter // one for each charge
	Rules    []*Rule           // likewise
	Guards   guard.Visits
	Guarded  *Rule // that of the first guard

	Settles   bool // some charge is Provisional
	Incoming  bool // it is part of a request that is being served, and hears what that reports
	Direct    bool // it has no HTTP request, whose context it would be sure to run under
	InHandler bool // it is from Check, whose caller is to settle it
}

// Hold returns a Held for Start, with copies of a decided request and its guards.
func (t *Tracker) Hold(r *ledger.Request, guards guard.Visits) *Held {
	h, _ := t.spare.Get().(*Held)
	if h == nil {
		h = new(Held)
	}
	h.Charges, h.Lines = append(h.Charges[:0], r.Charges...), append(h.Lines[:0], r.Lines...)
	h.Counters, h.Rules, h.Guards = h.Counters[:0], h.Rules[:0], append(h.Guards[:0], guards...)
	return h
}

// Work is safe for concurrent use.
type Work struct {
	tracker     *Tracker
	parent, ctx context.Context
	cancel      context.CancelFunc // of the breaker's deadline
	deadline    time.Time
	guarded     bool
	Notes       *Notes // nil unless it settles or has a guard

	// The end of parent says something about the work only if that runs under it.
	direct                bool
	gaveContext, detached atomic.Bool

	mu            sync.Mutex
	held          *Held // nil once it is done and settled, and no slot is kept
	settled, done bool
	billed        []*Rule // by their reports, before the work was settled
	watched       bool    // counted in tracker.open
	keepers       int     // calls of KeepSlots that are not yet released
	stopWaiting   func() bool
}

// Start returns work that has to be ended.
func (t *Tracker) Start(ctx context.Context, h *Held) *Work {
	w := &Work{tracker: t, parent: ctx, ctx: ctx, held: h, guarded: len(h.Guards) > 0, direct: h.Direct}
	if h.Settles || w.guarded {
		w.ctx, w.Notes = t.withNotes(ctx, !h.Incoming)
	}
	if timeout := h.Guards.Timeout(); timeout > 0 {
		w.deadline = time.Now().Add(timeout)
		w.ctx, w.cancel = context.WithDeadlineCause(w.ctx, w.deadline, errTimeout)
	}
	return w
}

// Context returns the context to do the work with.
func (w *Work) Context() context.Context {
	if w.direct {
		w.gaveContext.Store(true)
	}
	return w.ctx
}

func (w *Work) usesContext() bool { return !w.direct || w.gaveContext.Load() }

// Detach says that the context may yet end for no reason that concerns the work.
func (w *Work) Detach() {
	if w.parent.Err() == nil {
		w.detached.Store(true)
	}
}

// TimedOut reports whether the context has ended by a breaker's timeout.
func (w *Work) TimedOut() bool {
	return w.cancel != nil && errors.Is(context.Cause(w.ctx), errTimeout)
}

func (w *Work) parentErr() error {
	if w.detached.Load() || !w.usesContext() {
		return nil
	}
	return w.parent.Err()
}

// status returns the status to settle by, given that of the response or 0 for none.
func (w *Work) status(written int) int {
	if errors.Is(w.parentErr(), context.Canceled) && (written == 0 || written >= 500) {
		return StatusClientLeft
	}
	return cmp.Or(written, http.StatusOK)
}

// verdict is what a guard makes of the work's end.
func (w *Work) verdict(status int) guard.Outcome {
	switch {
	case !w.guarded:
		return guard.Excluded
	case w.TimedOut(), w.cancel != nil && !w.usesContext() && time.Until(w.deadline) <= 0:
		return guard.Failed
	case w.Notes.Refused.Load() && status >= http.StatusTooManyRequests:
		return guard.Excluded
	case status == StatusClientLeft, errors.Is(w.parentErr(), context.Canceled):
		return guard.Cancelled
	case status >= 500 || w.parentErr() != nil:
		return guard.Failed
	}
	return guard.Succeeded
}
