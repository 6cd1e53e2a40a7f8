package store

import (
	"errors"
	"fmt"
	"time"
)

// An Algorithm is a way of counting. The values are part of what stores
// persist, and never change.
type Algorithm uint8

// The algorithms, named after the constructors of [Limit].
const (
	AlgSlidingWindow Algorithm = 1 + iota
	AlgSlidingLog
	AlgFixedWindow
	AlgTokenBucket
	AlgLeakyBucket
	AlgConcurrent
	AlgUnlimited
	AlgCalendar // Daily, Weekly and Monthly
)

// Bounds that keep every figure exact in a float64, the only number that Lua has.
const (
	maxCount    int64 = 100_000_000_000_000
	maxLogCount       = 10_000
	maxWindow         = 10 * 365 * 24 * time.Hour
)

// A Limit says how much is allowed. It is a small comparable value. The zero
// Limit is not valid; a count of 0 is, and refuses everything.
type Limit struct {
	algorithm Algorithm
	count     int
	window    time.Duration
	capacity  int
}

// SlidingWindow admits at most n in any span of the given length.
//
// Up to n = 64 it remembers every request. Above that, neighbouring requests
// share a slice of window/64, so that allowance may return that much late, and
// never early.
func SlidingWindow(n int, window time.Duration) Limit {
	return Limit{AlgSlidingWindow, n, window, n}
}

// SlidingLog is a [SlidingWindow] that remembers every request, for n up to 10,000.
// Above n = 256, debt is paid off in slices of window/64.
func SlidingLog(n int, window time.Duration) Limit {
	return Limit{AlgSlidingLog, n, window, n}
}

// FixedWindow admits n in a window that starts at the key's first request.
func FixedWindow(n int, window time.Duration) Limit {
	return Limit{AlgFixedWindow, n, window, n}
}

// TokenBucket holds burst tokens and refills n of them per period. A token that
// is less than a nanosecond away counts as there, and waits are rounded up to
// whole microseconds.
func TokenBucket(n int, per time.Duration, burst int) Limit {
	return Limit{AlgTokenBucket, n, per, burst}
}

// LeakyBucket lets n requests through per period, evenly spaced, while up to
// queue more wait for their turn. A request takes as many turns as it costs.
func LeakyBucket(n int, per time.Duration, queue int) Limit {
	return Limit{AlgLeakyBucket, n, per, queue + 1}
}

// Concurrent admits at most n requests at a time.
func Concurrent(n int) Limit { return Limit{AlgConcurrent, n, 0, n} }

// Unlimited admits everything and counts nothing.
func Unlimited() Limit { return Limit{algorithm: AlgUnlimited} }

// Algorithm returns how l counts.
func (l Limit) Algorithm() Algorithm { return l.algorithm }

// Count returns the n that l was made with.
func (l Limit) Count() int { return l.count }

// Window returns the window or period of l, or 0 if it has none.
func (l Limit) Window() time.Duration { return l.window }

// Capacity returns how much l admits at once to a key that has used nothing: n,
// a token bucket's burst, or one more than a leaky bucket's queue.
func (l Limit) Capacity() int {
	if l.count == 0 {
		return 0
	}
	return l.capacity
}

// Admits reports whether a request of this cost could ever pass l. Any could pass
// a quota, given enough credit.
func (l Limit) Admits(cost int) bool {
	switch {
	case l.count == 0:
		return l.algorithm == AlgUnlimited
	case l.algorithm == AlgLeakyBucket:
		return cost <= max(l.count, l.capacity)
	}
	return cost <= l.capacity || l.algorithm == AlgConcurrent || l.algorithm == AlgCalendar
}

// Validate returns what is wrong with l, if anything.
func (l Limit) Validate() error {
	largest := max(l.count, l.capacity)
	if l.algorithm == AlgLeakyBucket {
		largest = max(l.count, l.capacity-1) // the queue as given, even if adding 1 overflowed
	}
	switch {
	case l.algorithm == 0:
		return errors.New("the zero Limit is not a limit; make one with PerMinute, TokenBucket or the like")
	case l.count < 0:
		return fmt.Errorf("count must be 0 or more, got %d; for no limit use Unlimited", l.count)
	case int64(largest) > maxCount:
		return fmt.Errorf("count, burst and queue must be at most %d, got %d; for no limit use Unlimited",
			maxCount, largest)
	case l.algorithm == AlgConcurrent || l.algorithm == AlgUnlimited:
		return nil
	case l.window <= 0:
		return fmt.Errorf("window must be positive, got %v", l.window)
	case l.window < time.Microsecond:
		return fmt.Errorf("window must be at least 1µs, got %v; give it a unit, as in 60*time.Second", l.window)
	case l.window > maxWindow:
		return fmt.Errorf("window must be at most ten years, got %v", l.window)
	case l.algorithm == AlgSlidingLog && l.count > maxLogCount:
		return fmt.Errorf("a sliding log holds at most %d, got %d; use a sliding window", maxLogCount, l.count)
	case l.algorithm == AlgTokenBucket && l.capacity < min(l.count, 1):
		return fmt.Errorf("burst must be at least 1, got %d; to refuse everything use a count of 0", l.capacity)
	case l.algorithm == AlgLeakyBucket && l.capacity < 1:
		return fmt.Errorf("queue must be 0 or more, got %d", l.capacity-1)
	}
	return nil
}

// Resize returns l with its count, and its burst or queue, passed through f.
func (l Limit) Resize(f func(int) int) Limit {
	if l.count == 0 {
		return l
	}
	if l.algorithm == AlgLeakyBucket && l.capacity > 1 {
		l.capacity = f(l.capacity-1) + 1
	} else if l.algorithm != AlgLeakyBucket {
		l.capacity = f(l.capacity)
	}
	l.count = f(l.count)
	return l
}
