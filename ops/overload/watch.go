package overload

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/sibling"
)

// takers is how many goroutines wait for the ticks. One that a timer wakes runs
// at once, but after a system call or a preemption it queues behind every waiting
// request, for seconds in an overload. Another then takes the next tick.
const takers = 8

type watch struct {
	lim    *core.Limiter
	rule   string
	signal func() float64

	reading atomic.Bool

	mu sync.Mutex // never held over I/O
	*controller
	last float64 // the latest reading
	late int     // ticks since
}

func (w *watch) start(ctx context.Context) {
	ticker := time.NewTicker(w.interval)
	for range takers {
		go func() {
			for {
				select {
				case <-ctx.Done():
					return
				case <-ticker.C:
					w.tick(ctx)
				}
			}
		}()
	}
	context.AfterFunc(ctx, func() {
		ticker.Stop()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.scale(1)
	})
}

func (w *watch) tick(ctx context.Context) {
	load, fresh := math.NaN(), w.reading.CompareAndSwap(false, true)
	if fresh {
		load = w.signal()
		w.reading.Store(false)
	}

	w.mu.Lock()
	if w.late = streak(w.late, !fresh); fresh {
		w.last = load
	} else if w.last > w.high && w.late < patience {
		load = w.last // the overload itself is the likely reason for the delay
	}
	before := w.share
	if ctx.Err() == nil {
		w.step(load)
	}
	after, lost := w.share, w.unknown == patience
	if after != before {
		w.scale(after)
	}
	w.mu.Unlock()

	switch log := sibling.Of(w.lim).Logger(); {
	case lost:
		log.Warn("weir: the load signal gives NaN or hangs; the limits will not be lowered until it gives a number", "rule", w.rule)
	case before == 1 && after < 1:
		log.Warn("weir: overloaded; lowering the limits", "rule", w.rule, "signal", load, "threshold", w.high)
	case before < 1 && after == 1:
		log.Info("weir: no longer overloaded; the full limits are back", "rule", w.rule)
	}
}

// scale cannot fail: Watch has tried the rule, and a share is between the floor and 1.
func (w *watch) scale(share float64) { _ = sibling.Of(w.lim).Scale(w.rule, share) }
