package migrate

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/afex/hystrix-go/hystrix"

	"github.com/weir/weir/core"
)

// These tests use real time: hystrix-go keeps goroutines for good.

type (
	work    = func(context.Context) error
	command = func(context.Context, work) error
)

// commands returns the same command on both.
func commands() (theirs, ours command) {
	name := rand.Text() // hystrix-go keeps its circuits by name for good, too
	theirs = func(ctx context.Context, pay work) error {
		err := hystrix.DoC(ctx, name, pay, nil)
		return err
	}
	hystrix.ConfigureCommand(name, hystrix.CommandConfig{
		Timeout: 1000, MaxConcurrentRequests: 100, ErrorPercentThreshold: 50,
	})

	lim := core.New(core.WithLogger(slog.New(slog.DiscardHandler)))
	policy := lim.Policy(core.Rule{
		Name: "pay", Scope: core.Instance, Limits: []core.Limit{core.Concurrent(100)},
		Breaker: &core.Breaker{Timeout: time.Second, ErrorPercent: 50},
	})
	ours = func(ctx context.Context, pay work) error {
		err := policy.Do(ctx, core.Call{}, pay)
		return err
	}
	return theirs, ours
}

var errDeclined = errors.New("declined")

func succeed(context.Context) error { return nil }
func fail(context.Context) error    { return errDeclined }

func reason(err error) core.Reason {
	if refused, ok := errors.AsType[*core.RefusedError](err); ok {
		return refused.Decision.Reason
	}
	return 0
}

// tally waits for hystrix-go, which counts in the background.
func tally() { time.Sleep(300 * time.Millisecond) }

func TestHystrixOpensAndCloses(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	theirs, ours := commands()
	for i := range 20 {
		if i == 19 {
			tally() // so that it too is seen to stay closed at 19
		}
		f := []work{succeed, fail}[i%2]
		want(t, "theirs while closed", theirs(ctx, f), f(ctx))
		want(t, "weir while closed", ours(ctx, f), f(ctx))
	}
	tally()
	for _, pause := range []time.Duration{0, 3 * time.Second} {
		time.Sleep(pause)
		want(t, "theirs after 10 failures in 20", errors.Is(theirs(ctx, succeed), hystrix.ErrCircuitOpen), true)
		want(t, "weir after 10 failures in 20", reason(ours(ctx, succeed)), core.BreakerOpen)
	}
	time.Sleep(2100 * time.Millisecond)
	for range 2 {
		want(t, "theirs after 5 s", theirs(ctx, succeed), nil)
		want(t, "weir after 5 s", ours(ctx, succeed), nil)
		tally() // Hystrix closes only after its trial has returned
	}
}

func TestHystrixOpensOnASuccess(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	theirs, ours := commands()
	for _, f := range append(slices.Repeat([]work{fail}, 19), succeed) {
		want(t, "theirs while closed", theirs(ctx, f), f(ctx))
		want(t, "weir while closed", ours(ctx, f), f(ctx))
	}
	tally()
	want(t, "theirs", errors.Is(theirs(ctx, fail), hystrix.ErrCircuitOpen), true)
	want(t, "weir, until the next failure", ours(ctx, fail), errDeclined)
	want(t, "weir, after it", reason(ours(ctx, fail)), core.BreakerOpen)
}

func TestHystrixTimeout(t *testing.T) {
	t.Parallel()
	theirs, ours := commands()
	timed := func(c command, f work) (seconds time.Duration, err error) {
		start := time.Now()
		err = c(t.Context(), f)
		return time.Since(start) / time.Second, err
	}
	hadDeadline := make(chan bool, 1)
	deaf := func(ctx context.Context) error {
		_, has := ctx.Deadline()
		hadDeadline <- has
		time.Sleep(2 * time.Second)
		return nil
	}

	seconds, err := timed(theirs, deaf)
	want(t, "theirs: seconds, error, deadline", []any{seconds, err, <-hadDeadline}, []any{time.Duration(1), hystrix.ErrTimeout, false})
	seconds, err = timed(ours, deaf)
	want(t, "weir: seconds, error, deadline", []any{seconds, err, <-hadDeadline}, []any{time.Duration(2), nil, true})

	seconds, err = timed(ours, func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
	want(t, "weir, on work that heeds its context", []any{seconds, err}, []any{time.Duration(1), context.DeadlineExceeded})
}

// crowded makes n more calls while 100 are in flight, and returns the last one's error.
func crowded(ctx context.Context, c command, n int) (err error) {
	var inside, running sync.WaitGroup
	leave := make(chan struct{})
	inside.Add(100)
	for range 100 {
		running.Go(func() {
			_ = c(ctx, func(context.Context) error { inside.Done(); <-leave; return nil })
		})
	}
	inside.Wait()
	for range n {
		err = c(ctx, succeed)
	}
	tally()
	if n > 1 {
		err = c(ctx, succeed)
	}
	close(leave)
	running.Wait()
	return err
}

func TestHystrixConcurrency(t *testing.T) {
	ctx := t.Context()
	theirs, ours := commands()
	want(t, "theirs, call 101", errors.Is(crowded(ctx, theirs, 1), hystrix.ErrMaxConcurrency), true)
	want(t, "weir, call 101", reason(crowded(ctx, ours, 1)), core.Busy)

	theirs, ours = commands()
	want(t, "theirs after 20 refusals", errors.Is(crowded(ctx, theirs, 20), hystrix.ErrCircuitOpen), true)
	want(t, "weir after 20 refusals", reason(crowded(ctx, ours, 20)), core.Busy)
}
