package ledger_test

import (
	"context"
	"math"
	"time"

	"github.com/weir/weir/store"
)

// This file makes a link a [store.Reserver].

// Recall reaches the instances whose links are sound.
func (l *link) Recall(_ context.Context, rule string, key store.Digest) error {
	if !l.Healthy() {
		return errRefused
	}
	time.Sleep(2 * l.latency())
	for other, m := range l.members.Range {
		if other != l && other.(*link).Healthy() {
			m.(store.Member).Recalled(rule, key)
		}
	}
	return nil
}

// lengthened returns the limit that the memory store counts a charge by.
func lengthened(ch store.Charge) store.Limit {
	if l := ch.Limit; l.Algorithm() == store.AlgSlidingWindow {
		return store.SlidingWindow(l.Count(), l.Window()+ch.Hold)
	}
	return ch.Limit
}

// A heldBucket is a token bucket that does not refill what is still to be settled.
type heldBucket struct {
	level, held float64
	at          time.Time
}

func (b *heldBucket) apply(op store.Op, ch *store.Charge) {
	l, cost := ch.Limit, float64(ch.Cost)
	pace, capacity := float64(l.Count())/float64(l.Window()), float64(l.Capacity())
	b.level, b.at = max(b.level-pace*float64(time.Since(b.at)), b.held), time.Now()
	pending := 0.0
	switch {
	case op == store.Settle && !ch.Provisional: // as without a Hold
		refilled := pace * float64(b.at.Sub(time.UnixMicro(ch.Receipt)))
		b.level = max(b.level-max(min(cost-float64(ch.Final), cost-refilled), 0), b.held)
	case op == store.Settle:
		b.level, pending = max(b.level+float64(ch.Final)-cost, 0), -cost
	case b.level+cost <= capacity+1e-6:
		ch.Result = store.Result{Taken: true, Receipt: b.at.UnixMicro()}
		b.level, pending = b.level+cost, cost
	case b.level-b.held+cost <= capacity+1e-6:
		ch.Result = store.Result{Verdict: store.Unsettled, RetryAfter: time.Millisecond}
	default:
		ch.Result = store.Result{Verdict: store.Exceeded, RetryAfter: time.Duration((b.level+cost-capacity)/pace) + 1}
	}
	if ch.Provisional {
		b.held += pending
	}
	ch.Used, ch.ResetAfter = int(math.Ceil(b.level-1e-2)), time.Duration(b.level/pace)
	ch.Remaining = max(l.Capacity()-ch.Used, 0)
}
