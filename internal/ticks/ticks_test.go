package ticks_test

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/ticks"
)

func TestAnIdleProcessKeepsTheTimeout(t *testing.T) {
	for _, d := range []time.Duration{time.Millisecond, 20 * time.Millisecond, 250 * time.Millisecond, time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			ctx, cancel := ticks.WithTimeout(t.Context(), d)
			defer cancel()
			<-ctx.Done()
			if took := time.Since(start); took != d || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
				t.Errorf("a timeout of %v ended after %v with %v", d, took, ctx.Err())
			}
		})
	}
}

func TestCancellingIsNoTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := ticks.WithTimeout(t.Context(), time.Second)
		time.Sleep(time.Second / 2)
		cancel()
		time.Sleep(time.Second)
		if !errors.Is(ctx.Err(), context.Canceled) {
			t.Error(ctx.Err())
		}
	})
}

// Each turn of the scheduler takes longer here than the whole timeout.
func TestAStarvedReaderIsNotTimedOut(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer w.Close()
	var stop atomic.Bool
	var computing sync.WaitGroup
	defer computing.Wait()
	defer stop.Store(true)
	for range 12 {
		computing.Go(func() {
			for !stop.Load() { //nolint:revive // spinning is the point
			}
		})
	}
	ctx, cancel := ticks.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	time.AfterFunc(time.Millisecond, func() { _, _ = w.Write([]byte{1}) })
	if _, err := io.ReadFull(r, make([]byte, 1)); err != nil || ctx.Err() != nil {
		t.Errorf("read: %v; context: %v", err, ctx.Err())
	}
}
