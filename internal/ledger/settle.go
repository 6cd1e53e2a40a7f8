package ledger

import (
	"context"
	"time"

	"github.com/weir/weir/store"
)

// Settle sends the taken charges that are picked back to where they were taken,
// with their Final cost. It does so even if ctx has ended.
func (l *Ledger) Settle(ctx context.Context, a *Request, picked func(*store.Charge) bool) (err error) {
	for _, p := range [...]place{inStore, inLocal} {
		a.applyTo(p, func(i int) bool {
			return a.Lines[i].place == p && a.Charges[i].Taken && picked(&a.Charges[i])
		}, func(charges []store.Charge) {
			if p == inLocal || l.shared == nil {
				_ = l.local.Apply(ctx, store.Settle, charges) // never fails
			} else {
				err = l.settleShared(context.WithoutCancel(ctx), charges, a.Degraded)
			}
		})
	}
	return err
}

// undoTimeout is how long a request waits for a refund to a store that has
// just failed it, and so has used up the timeout.
const undoTimeout = 25 * time.Millisecond

func (l *Ledger) settleShared(ctx context.Context, charges []store.Charge, hurried bool) error {
	timeout := l.config.Timeout
	if hurried {
		timeout = min(timeout, undoTimeout)
	}
	err := l.shared.apply(ctx, timeout, store.Settle, charges)
	for i := range charges {
		if ch := &charges[i]; ch.Final < ch.Cost && !ch.Provisional && ch.Limit.Algorithm() != store.AlgConcurrent {
			l.shared.refusals.forgetRefusals(ch)
		}
	}
	return err
}

// Refund gives back the picked charges of a request that will not run.
func (l *Ledger) Refund(ctx context.Context, a *Request, picked func(*store.Charge) bool) {
	_ = l.Settle(ctx, a, picked) // Final is still 0; a failure is logged, and only refuses early
	for i := range a.Charges {
		a.Charges[i].Taken = false
	}
}
