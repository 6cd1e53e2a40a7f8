package core

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/internal/breaker"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/waiters"
	"github.com/weir/weir/store"
)

// decide takes a request through the policy: the path behind every way in.
func (p *Policy) decide(ctx context.Context, a *attempt, c *Call, d *Decision) error {
	if a.mode&canWait != 0 {
		return p.wait(ctx, a, c, d)
	}
	if err := p.gather(a, c); err != nil {
		return err
	}
	if err := p.limiter.try(ctx, a, d); err != nil {
		return err
	}
	return p.limiter.conclude(ctx, a, d)
}

// try asks the breakers and then the store, once.
func (l *Limiter) try(ctx context.Context, a *attempt, d *Decision) error {
	if len(a.Charges) == 0 && len(a.guards) == 0 && a.req.HTTP != nil {
		d.Allowed = true
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if a.needsEnd() {
		l.dropped.end()
	}
	if len(a.guards) > 0 && !a.enterBreakers(d) {
		return nil
	}
	if a.queued {
		a.setMaxWait(ctx)
	}
	op := store.Take
	if a.mode&peeks != 0 {
		op = store.Peek
	}
	err := l.ledger.Decide(ctx, op, &a.Request)
	if err == nil {
		a.describe(d)
	} else {
		err = a.failed(err)
	}
	if !d.Allowed && len(a.guards) > 0 {
		a.leaveBreakers(breaker.Excluded)
	}
	return err
}

// failed counts a request that has failed closed, and returns the caller's error.
func (a *attempt) failed(err error) error {
	closed, ok := errors.AsType[*ledger.FailedClosed](err)
	if !ok {
		return err
	}
	i := slices.IndexFunc(a.lines, func(ln line) bool { return ln.rule.Name == closed.Rule })
	if i >= 0 && a.mode&peeks == 0 {
		a.lines[i].rule.tallies[a.stripe].failed.Add(1)
	}
	return fmt.Errorf("%w, and %w", ErrUnavailable, err)
}

// setMaxWait lets the request queue in one leaky bucket, until its deadline.
func (a *attempt) setMaxWait(ctx context.Context) {
	if a.mode&canQueue == 0 {
		return
	}
	maxWait := time.Duration(math.MaxInt64)
	if deadline, ok := ctx.Deadline(); ok {
		maxWait = max(time.Until(deadline)-1, 0).Truncate(time.Microsecond) // a store rounds up
	}
	taken := false
	for i := range a.Charges {
		switch ch := &a.Charges[i]; {
		case !isLeaky(ch.Limit):
		case ch.DryRun:
			ch.MaxWait = maxWait
		case taken:
			a.lines[i].rule.warn(twoQueuesMistake)
		default:
			ch.MaxWait, taken = maxWait, true
		}
	}
}

// conclude holds an allowed request for its turn, and reports the decision. If it
// fails, or a hook panics, the request will not run and gives back what it took.
func (l *Limiter) conclude(ctx context.Context, a *attempt, d *Decision) error {
	if a.mode&peeks != 0 {
		return nil
	}
	runs := false
	defer func() {
		if !runs && d.Allowed {
			l.undo(ctx, a)
		}
	}()
	if a.queued && d.Allowed {
		if err := l.holdForTurn(ctx, a, d); err != nil {
			return err
		}
	}
	l.report(ctx, a, d)
	runs = true
	return nil
}

// undo leaves a leaky bucket's turn alone: that has passed, or gone to another waiter.
func (l *Limiter) undo(ctx context.Context, a *attempt) {
	l.ledger.Refund(ctx, &a.Request, func(ch *store.Charge) bool { return !isLeaky(ch.Limit) })
	l.wake(a)
	a.leaveBreakers(breaker.Excluded)
}

func (l *Limiter) holdForTurn(ctx context.Context, a *attempt, d *Decision) error {
	isTurn := func(ch *store.Charge) bool { return ch.Taken && !ch.DryRun && ch.Delay > 0 }
	i := slices.IndexFunc(a.Charges, func(ch store.Charge) bool { return isTurn(&ch) })
	if i < 0 {
		return nil
	}
	ch, kept, start := &a.Charges[i], a.Keep(), time.Now()
	err := l.waiters.Hold(ctx, a.lines[i].counter(), &waiters.Turn{
		At: start.Add(ch.Delay), Cost: ch.Cost, GiveBack: func() { l.ledger.Refund(ctx, &kept, isTurn) },
	})
	if err == nil && a.req.Outbound {
		err = l.checkPause(ctx, a.pauseKey())
	}
	ch.Delay = min(ch.Delay, time.Since(start))
	d.ResetAfter = max(d.ResetAfter-ch.Delay, 0)
	return err
}
