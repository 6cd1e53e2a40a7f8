package core

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/waiters"
)

// wait asks in its turn, until the request passes or waiting cannot help.
func (p *Policy) wait(ctx context.Context, a *attempt, c *Call, d *Decision) error {
	l, w := p.limiter, &a.waiter
	l.waiters.Arrive(w)
	defer w.Leave()
	gather := func() error {
		a.clear()
		*d = Decision{}
		err := p.gather(ctx, a, c)
		if err == nil && a.req.Outbound {
			l.addPause(a, a.pauseKey())
		}
		return err
	}
	for {
		if err := gather(); err != nil {
			return err
		}
		if !w.Yield(&a.Request) {
			switch err := l.try(ctx, a, d); {
			case errors.Is(err, waiters.ErrClaimed):
			case err != nil:
				return err
			case d.Allowed:
				if err := l.conclude(ctx, a, d); !errors.Is(err, errPaused) {
					return err
				}
				continue
			case d.Reason == NeverFits, d.Reason == QueueFull, d.Reason.isGuards():
				l.report(ctx, a, d)
				return &RefusedError{*d}
			case !w.Refused(ctx, &a.Request, a.described):
				return l.tooLate(ctx, a, d)
			}
		}
		if w.Late(ctx, &a.Request, gather) {
			a.describe(d)
			return l.tooLate(ctx, a, d)
		}
		if err := w.Await(ctx); err != nil {
			return err
		}
	}
}

func (l *Limiter) tooLate(ctx context.Context, a *attempt, d *Decision) error {
	l.report(ctx, a, d)
	return fmt.Errorf("%w: %w", &RefusedError{*d}, context.DeadlineExceeded)
}
