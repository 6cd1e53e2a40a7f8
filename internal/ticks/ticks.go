// Package ticks measures how long another machine has had to answer, leaving
// out the time in which this process was too busy to listen.
//
// A timer alone cannot tell the two apart: Go runs a timer's goroutine next,
// while one that the network has woken waits behind all the others. So time is
// counted in short ticks. Each is worth its own length however late it comes,
// and each waits its turn in the queue where a socket's reader would.
package ticks

import (
	"context"
	"runtime"
	"time"
)

// Length is the length of a tick.
const Length = 10 * time.Millisecond

// While calls f after each tick of the given length, until it returns false.
func While(length time.Duration, f func() bool) { until(nil, length, f) }

func until(done <-chan struct{}, length time.Duration, f func() bool) {
	ticker := time.NewTicker(length) // drops the ticks that nobody was there for
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-done:
			return
		}
		runtime.Gosched()
		if !f() {
			return
		}
	}
}

// WithTimeout is [context.WithTimeout] counted in ticks. The context has no
// deadline of its own, since a socket would keep that by the wall clock.
func WithTimeout(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	count := min(max(d/Length, 4), 100)
	length := max(d/count, 1)
	// Most calls end within the first tick, and so never need a goroutine.
	first := time.AfterFunc(length, func() {
		until(ctx.Done(), length, func() bool {
			count--
			return count > 1
		})
		cancel(context.DeadlineExceeded)
	})
	return timeout{ctx}, func() {
		first.Stop()
		cancel(nil)
	}
}

type timeout struct{ context.Context }

func (t timeout) Err() error {
	err := t.Context.Err()
	if err != nil && context.Cause(t.Context) == context.DeadlineExceeded { //nolint:errorlint // the very value that WithTimeout gave
		return context.DeadlineExceeded
	}
	return err
}
