package core

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/internal/rulelog"
	"github.com/weir/weir/store"
)

// decide takes a request through the policy: the path behind every way in.
func (p *Policy) decide(ctx context.Context, a *attempt, c *Call, d *Decision) error {
	if a.mode&canWait != 0 {
		return p.wait(ctx, a, c, d)
	}
	if err := p.gather(ctx, a, c); err != nil {
		return err
	}
	if err := p.limiter.try(ctx, a, d); err != nil {
		return err
	}
	return p.limiter.conclude(ctx, a, d)
}

// try asks the guards and then the store, once.
func (l *Limiter) try(ctx context.Context, a *attempt, d *Decision) error {
	if len(a.Charges) == 0 && len(a.guards) == 0 && a.req.HTTP != nil {
		d.Allowed = true
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if a.needsEnd() {
		l.work.EndDropped()
		if i, err := a.guards.Enter(ctx, &a.req); err != nil {
			return err
		} else if i >= 0 {
			*d = Decision{Reason: a.guarded[i].guardReason(), Rule: a.guarded[i].Name, RetryAfter: a.guards[i].RetryAfter}
			return nil
		}
		if len(a.Charges) == 0 && len(a.guards) > 0 {
			d.Allowed = true
			return nil
		}
	}
	if a.queued {
		a.setMaxWait(ctx)
	}
	var err error
	switch {
	case a.mode&peeks != 0:
		err = l.ledger.Decide(ctx, store.Peek, &a.Request)
	case a.mode&canWait != 0:
		err = a.waiter.Take(ctx, &a.Request)
	default:
		err = l.ledger.Decide(ctx, store.Take, &a.Request)
	}
	if err == nil {
		a.describe(d)
	} else {
		err = a.failed(err)
	}
	if !d.Allowed {
		a.guards.Leave(guard.Excluded)
	}
	return err
}

// failed counts a request that has failed closed, and returns the caller's error.
func (a *attempt) failed(err error) error {
	closed, ok := errors.AsType[*ledger.ClosedError](err)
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
		case !limitset.IsLeaky(ch.Limit):
		case ch.DryRun:
			ch.MaxWait = maxWait
		case taken:
			a.lines[i].rule.log.Once(rulelog.TwoQueues)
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
		waited, err := l.waiters.AwaitTurn(ctx, &a.Request, a.counters)
		if err == nil && waited > 0 && a.req.Outbound {
			err = l.checkPause(ctx, a.pauseKey())
		}
		if err != nil {
			return err
		}
		d.ResetAfter = max(d.ResetAfter-waited, 0)
		a.guards.Restart()
	}
	l.report(ctx, a, d)
	runs = true
	return nil
}

// undo leaves a leaky bucket's turn alone: that has passed, or gone to another waiter.
func (l *Limiter) undo(ctx context.Context, a *attempt) {
	l.ledger.Refund(ctx, &a.Request, func(ch *store.Charge) bool { return !limitset.IsLeaky(ch.Limit) })
	l.waiters.Settled(a.Charges, a.counters())
	a.guards.Leave(guard.Excluded)
}
