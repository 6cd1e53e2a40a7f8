package work

import (
	"context"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/internal/rulelog"
	"github.com/weir/weir/store"
)

// A step says what close does besides billing.
type step uint8

const (
	settling step = 1 << iota // the bill is the last
	ending                    // the slots are released, and the guards left
)

func (w *Work) end(s step, verdict guard.Outcome, b bill) {
	closed := false
	defer func() {
		if !closed { // b has panicked
			_ = w.close(ending, verdict, nil)
		}
	}()
	_ = w.close(s|ending, verdict, b) // the ledger logs what it cannot settle
	closed = true
}

// EndWith ends the work when ctx ends, if nothing has before.
func (w *Work) EndWith(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopWaiting = context.AfterFunc(ctx, func() {
		w.Notes.abandon(w)
		w.endUnattended(w.verdict(http.StatusOK))
	})
}

// endUnattended is Done on a goroutine that must not see a panic of a Settle function.
// Those get a blank request, since a framework may have recycled the real one.
func (w *Work) endUnattended(verdict guard.Outcome) {
	defer func() {
		if v := recover(); v != nil {
			w.tracker.Log.Error("weir: a Settle function panicked, so the charge stands", "type", fmt.Sprintf("%T", v), "stack", string(debug.Stack()))
		}
	}()
	w.end(0, verdict, w.reported(nil))
}

// close bills, unless b is nil or the work has been settled, and takes the steps that
// are still to be taken, in one call of the store.
func (w *Work) close(s step, verdict guard.Outcome, b bill) error {
	w.mu.Lock()
	defer w.unlock()
	bills, done := b != nil && !w.settled, s&ending != 0 && !w.done
	if bills {
		w.settled = true // if b panics
		w.setFinalCosts(b)
		w.settled = s&settling != 0
	}
	isDue := func(ch *store.Charge) bool {
		if limitset.IsConcurrent(ch.Limit) {
			return done && w.keepers == 0
		}
		if !bills {
			ch.Final = ch.Cost
		}
		return limitset.IsRate(ch.Limit) && !limitset.IsLeaky(ch.Limit) && (ch.Provisional || ch.Final != ch.Cost)
	}
	if done {
		w.done = true
		defer w.tidy(verdict) // last, since it logs, and a log handler may panic
	} else if !bills || !w.settled && len(w.billed) == 0 {
		return nil
	}
	err := w.tracker.Ledger.Settle(w.parent, &w.held.Request, isDue)
	w.tracker.Waiters.Settled(w.held.Charges, w.held.Counters)
	for i := range w.held.Charges {
		ch := &w.held.Charges[i]
		if ch.Provisional = false; bills && !limitset.IsConcurrent(ch.Limit) {
			ch.Cost = ch.Final
		}
	}
	return err
}

// unlock lets go of what was held, if no call can need it again.
func (w *Work) unlock() {
	if w.done && w.settled && w.keepers == 0 && w.held != nil {
		w.tracker.spare.Put(w.held)
		w.held = nil
	}
	w.mu.Unlock()
}

func (w *Work) tidy(verdict guard.Outcome) {
	if w.watched {
		w.tracker.open.Add(-1)
	}
	if w.stopWaiting != nil {
		w.stopWaiting()
	}
	if w.cancel != nil {
		w.cancel()
	}
	w.held.Guards.Leave(verdict)
	if w.settled || !w.held.InHandler {
		return
	}
	for _, r := range w.held.Rules {
		if r.Settle != nil && !slices.Contains(w.billed, r) {
			r.Log.Once(rulelog.Unsettled)
		}
	}
}

// KeepSlots holds the slots past the end of the work, until release has been called
// too. release is nil if there are none.
func (w *Work) KeepSlots() (release func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.done || !slices.ContainsFunc(w.held.Charges, func(ch store.Charge) bool { return limitset.IsConcurrent(ch.Limit) }) {
		return nil
	}
	w.keepers++
	return sync.OnceFunc(func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.keepers--; w.keepers == 0 && w.done {
			_ = w.tracker.Ledger.Settle(w.parent, &w.held.Request, func(ch *store.Charge) bool { return limitset.IsConcurrent(ch.Limit) }) // logged there
			w.tracker.Waiters.Settled(w.held.Charges, w.held.Counters)
		}
	})
}
