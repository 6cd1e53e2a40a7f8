package core

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir/weir/store"
)

// busyPoll is how often, on average, a waiter asks for a Concurrent slot.
const busyPoll = 20 * time.Millisecond

// wait tries until the request passes, or waiting cannot help.
func (p *Policy) wait(ctx context.Context, a *attempt, c *Call, d *Decision) error {
	l := p.limiter
	for {
		changed := l.changes.next()
		if err := p.gather(a, c); err != nil {
			return err
		}
		if a.req.Outbound {
			l.addPause(a, c.Key)
		}
		if err := l.try(ctx, a, d); err != nil {
			return err
		}
		pause := d.RetryAfter
		switch d.Reason {
		case 0, QueueFull, BreakerOpen:
			if err := l.conclude(ctx, a, d); !errors.Is(err, errPaused) {
				return err
			}
		case NeverFits:
			l.report(ctx, a, d)
			return &RefusedError{*d}
		case Busy:
			pause = busyPoll/2 + rand.N(busyPoll)
		default:
			if deadline, ok := ctx.Deadline(); ok && (pause >= time.Until(deadline) || a.turnIsLate()) {
				l.report(ctx, a, d)
				return fmt.Errorf("%w: %w", &RefusedError{*d}, context.DeadlineExceeded)
			}
		}
		if err := sleep(ctx, pause, changed); err != nil {
			return err
		}
		*d = Decision{}
		a.clear()
	}
}

// turnIsLate reports whether a leaky bucket's turn is beyond the deadline.
func (a *attempt) turnIsLate() bool {
	return slices.ContainsFunc(a.Charges, func(ch store.Charge) bool {
		return ch.MaxWait > 0 && ch.Verdict == store.Exceeded && !ch.DryRun
	})
}

// sleep returns after d, or early if wake is closed.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-wake:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A signal wakes waiters when limits change or usage is reset, since they may
// then have less to wait for.
type signal struct{ ch atomic.Pointer[chan struct{}] }

// next returns a channel that the next raise closes.
func (s *signal) next() <-chan struct{} {
	for {
		if ch := s.ch.Load(); ch != nil {
			return *ch
		}
		s.ch.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

func (s *signal) raise() {
	if ch := s.ch.Swap(nil); ch != nil {
		close(*ch)
	}
}
