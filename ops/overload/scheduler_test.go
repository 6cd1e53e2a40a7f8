package overload_test

import (
	"context"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/ops/overload"
)

// Each call takes its usual time and none overlaps another, so only the scheduler can
// tell. This needs the real clock; a busy machine only makes the surge heavier.
func TestASurgeThatQueuesInTheScheduler(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	policy := core.New(core.WithLogger(slog.New(slog.DiscardHandler))).Policy(overload.Rule("load"))
	var (
		calls sync.WaitGroup
		shed  atomic.Int64
		over  atomic.Bool
	)
	compute := func() {
		for start := time.Now(); time.Since(start) < ms && !over.Load(); {
			continue
		}
	}
	for due, start := time.Now(), time.Now(); shed.Load() < 100 && time.Since(start) < 20*time.Second; time.Sleep(ms) {
		for ; time.Since(due) > 0; due = due.Add(ms / 3) {
			calls.Go(func() {
				if policy.Do(t.Context(), core.Call{}, func(context.Context) error { compute(); return nil }) != nil {
					shed.Add(1)
				}
			})
		}
	}
	over.Store(true)
	if calls.Wait(); shed.Load() < 100 {
		t.Errorf("%d were shed in 20 s of three times the capacity", shed.Load())
	}
}
