package work

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/store"
)

// A FinalCost returns what a rule is to charge in the end, given what it has charged.
type FinalCost func(rule string, cost int) int

// Settle corrects the charges, unless that has been done.
func (w *Work) Settle(finalCost FinalCost) error { return w.close(finalCost, false, guard.Excluded) }

// End ends the work with an HTTP status, unless it has ended. It also settles, unless
// finalCost is nil.
func (w *Work) End(status int, finalCost FinalCost) {
	verdict := w.verdict(status)
	defer w.end(verdict)                  // if finalCost panics
	_ = w.close(finalCost, true, verdict) // the ledger logs what it cannot settle
}

// EndWith ends the work when ctx ends, if nothing has before.
func (w *Work) EndWith(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopWaiting = context.AfterFunc(ctx, func() { w.End(http.StatusOK, nil) })
}

func (w *Work) end(verdict guard.Outcome) { _ = w.close(nil, true, verdict) }

// close settles the charges if finalCost is not nil, and ends the work if done
// is set, in one call of the store.
func (w *Work) close(finalCost FinalCost, done bool, verdict guard.Outcome) error {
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
	err := w.tracker.Ledger.Settle(w.parent, &w.held.Request, func(ch *store.Charge) bool {
		if limitset.IsConcurrent(ch.Limit) {
			return done && w.keepers == 0
		}
		if !settle {
			ch.Final = ch.Cost
		}
		return limitset.IsRate(ch.Limit) && !limitset.IsLeaky(ch.Limit) && (ch.Provisional || ch.Final != ch.Cost)
	})
	w.tracker.Waiters.Settled(w.held.Charges, w.held.Counters)
	for i := range w.held.Charges {
		w.held.Charges[i].Provisional = false
	}
	return err
}

// setFinalCosts asks once for each rule.
func (w *Work) setFinalCosts(finalCost FinalCost) {
	for i := range w.held.Charges {
		if ch := &w.held.Charges[i]; i > 0 && ch.Rule == w.held.Charges[i-1].Rule {
			ch.Final = w.held.Charges[i-1].Final
		} else {
			ch.Final = finalCost(ch.Rule, ch.Cost)
		}
	}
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
	if !w.settled && w.held.Unsettled != nil {
		w.held.Unsettled()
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
