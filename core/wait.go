package core

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/waiters"
	"github.com/weir/weir/store"
)

// claimPrefix, before a rule's name, is the rule under which an instance's waiters
// ban the others' from a counter. Package waiters says when, and why.
const claimPrefix = "(claim)"

// wait asks in its turn, until the request passes or waiting cannot help.
func (p *Policy) wait(ctx context.Context, a *attempt, c *Call, d *Decision) error {
	l, w := p.limiter, &a.waiter
	l.waiters.Arrive(w)
	defer w.Leave()
	for {
		if err := p.gatherAgain(a, c, d); err != nil {
			return err
		}
		asks := !a.listNeeds() || !w.Yield(a.needs)
		if asks {
			if passed, err := l.ask(ctx, a, d); errors.Is(err, errPaused) {
				continue
			} else if passed || err != nil {
				return err
			}
		}
		if deadline, ok := ctx.Deadline(); ok && w.IsBehind() {
			if err := p.checkDeadline(ctx, a, c, d, deadline, asks); err != nil {
				return err
			}
		}
		if err := w.Await(ctx); err != nil {
			return err
		}
	}
}

func (p *Policy) gatherAgain(a *attempt, c *Call, d *Decision) error {
	a.clear()
	*d = Decision{}
	err := p.gather(a, c)
	if err == nil && a.req.Outbound {
		a.addBanCheck(p.limiter.pause, a.pauseKey())
	}
	return err
}

// listNeeds lists the counters that can refuse the request. It reports false if one
// always will, since that is not worth standing in line for.
func (a *attempt) listNeeds() (canPass bool) {
	a.needs, canPass = a.needs[:0], true
	for i, ln := range a.lines {
		if ch := &a.Charges[i]; !ch.DryRun {
			canPass = canPass && ch.Limit.Admits(ch.Cost)
			if i == 0 || a.lines[i-1].rule != ln.rule {
				a.needs = append(a.needs, waiters.Need{Counter: ln.counter(), Cost: ch.Cost})
			}
		}
	}
	return canPass
}

// ask asks the store for a waiter. Unless that passes or fails, it is then in a line.
func (l *Limiter) ask(ctx context.Context, a *attempt, d *Decision) (passed bool, err error) {
	own := len(a.lines)
	for i, ln := range a.lines[:own] {
		first := i == 0 || a.lines[i-1].rule != ln.rule
		if first && ln.rule.claimName != "" && !a.Charges[i].DryRun && !l.waiters.Claimed(ln.counter()) {
			ch := a.addBanCheck(ln.rule, ln.key)
			ch.Rule, ch.Shared = ln.rule.claimName, a.Charges[i].Shared
			a.Lines[len(a.Lines)-1].Terms = ledger.Terms{Failure: ledger.FailOpen}
		}
	}
	if err := l.try(ctx, a, d); err != nil {
		return false, err
	}
	why := waiters.Refusal{RetryAfter: d.RetryAfter, Busy: d.Reason == Busy || d.Reason == Unsettled}
	var by line
	if !d.Allowed && d.Reason != BreakerOpen {
		by = a.lines[a.described]
	}
	claimed := slices.ContainsFunc(a.Charges[own:], func(ch store.Charge) bool { return ch.Verdict == store.Banned })
	a.Charges, a.Lines, a.lines = a.Charges[:own], a.Lines[:own], a.lines[:own]

	switch deadline, hasDeadline := ctx.Deadline(); {
	case d.Allowed:
		a.waiter.Passed(a.room)
		return true, l.conclude(ctx, a, d)
	case by.rule == nil, d.Reason == NeverFits, d.Reason == QueueFull:
		l.report(ctx, a, d)
		return false, &RefusedError{*d}
	case hasDeadline && !why.Busy && a.described < own && (d.RetryAfter >= time.Until(deadline) || a.turnIsLate()):
		return false, l.tooLate(ctx, a, d)
	}
	why.MayClaim = !claimed && d.Reason != Banned && by.rule.claimName != ""
	need := a.needs[slices.IndexFunc(a.needs, func(n waiters.Need) bool { return n.Counter == by.counter() })]
	if claim := a.waiter.Refused(need, why); claim > 0 {
		l.ledger.Ban(ctx, by.rule.claimName, by.key, claim)
	}
	return false, nil
}

// turnIsLate reports whether a leaky bucket's turn is beyond the deadline.
func (a *attempt) turnIsLate() bool {
	return slices.ContainsFunc(a.Charges, func(ch store.Charge) bool {
		return ch.MaxWait > 0 && ch.Verdict == store.Exceeded && !ch.DryRun
	})
}

// checkDeadline refuses a waiter that those ahead of it will make too late.
func (p *Policy) checkDeadline(ctx context.Context, a *attempt, c *Call, d *Decision, deadline time.Time, asked bool) error {
	if asked { // and so the ledger may have changed its charges
		if err := p.gatherAgain(a, c, d); err != nil {
			return err
		}
	}
	peek := func() error { return p.limiter.ledger.Decide(ctx, store.Peek, &a.Request) }
	if !a.waiter.Late(time.Until(deadline), a.Charges, peek) {
		return nil
	}
	a.describe(d)
	return p.limiter.tooLate(ctx, a, d)
}

func (l *Limiter) tooLate(ctx context.Context, a *attempt, d *Decision) error {
	l.report(ctx, a, d)
	return fmt.Errorf("%w: %w", &RefusedError{*d}, context.DeadlineExceeded)
}

// room returns what a request that has just passed left for those behind it at a counter.
func (a *attempt) room(c waiters.Counter) waiters.Room {
	room := waiters.Room{Cost: math.MaxInt, Requests: math.MaxInt}
	for i := range a.Charges {
		switch ch := &a.Charges[i]; {
		case ch.DryRun || isUnlimited(ch.Limit):
		case isLeaky(ch.Limit): // which gives out turns in the order that it is asked
			return waiters.Room{}
		case ch.Rule == c.Rule && isRate(ch.Limit):
			room.Cost = min(room.Cost, ch.Remaining)
		default:
			room.Requests = min(room.Requests, requestsLeft(ch))
		}
	}
	return room
}

// wake tells those who wait for the attempt's counters that it may have given something back.
func (l *Limiter) wake(a *attempt) {
	for i := 0; i < len(a.lines) && !l.waiters.Idle(); i++ {
		if ch := &a.Charges[i]; isConcurrent(ch.Limit) || ch.Final < ch.Cost || ch.Provisional {
			l.waiters.Release(a.lines[i].counter())
		}
	}
}
