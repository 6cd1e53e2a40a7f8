package memstore

import (
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/micros"
)

// A clock is the store's own time, and the way from there to the wall clock.
type clock struct {
	micros.Clock
	offset atomic.Int64 // from this clock to Unix time
	stale  atomic.Int64 // when to measure that again
}

// origin is the time at which a store starts. It is later than the longest
// window, so that a charge's time, even one from before the start, is never 0.
const origin = 1 << 49

// Elapsed returns the store's time.
func (c *clock) Elapsed() int64 { return origin + c.Clock.Elapsed() }

func (c *clock) start() {
	c.Clock = micros.NewClock()
	c.measure()
}

// unixMicro converts now to wall time. It follows a step of the wall clock
// within a second.
func (c *clock) unixMicro(now int64) int64 {
	if now > c.stale.Load() {
		c.measure()
	}
	return now + c.offset.Load()
}

func (c *clock) measure() {
	t := time.Now()
	now := origin + t.Sub(c.Start).Microseconds()
	c.offset.Store(t.UnixMicro() - now)
	c.stale.Store(now + 1e6)
}
