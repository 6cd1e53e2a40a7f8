package core

import (
	"time"

	"github.com/weir/weir/store"
)

// A Limit says how much is allowed. It is a small comparable value. A count of
// 0 refuses everything.
type Limit = store.Limit

// PerSecond is a [SlidingWindow] of a second.
func PerSecond(n int) Limit { return SlidingWindow(n, time.Second) }

// PerMinute is a [SlidingWindow] of a minute.
func PerMinute(n int) Limit { return SlidingWindow(n, time.Minute) }

// PerHour is a [SlidingWindow] of an hour.
func PerHour(n int) Limit { return SlidingWindow(n, time.Hour) }

// PerDay is a [SlidingWindow] of 24 hours.
func PerDay(n int) Limit { return SlidingWindow(n, 24*time.Hour) }

// SlidingWindow admits at most n in any span of the given length. Above n = 64,
// allowance may return up to window/64 late, and never early.
func SlidingWindow(n int, window time.Duration) Limit { return store.SlidingWindow(n, window) }

// SlidingLog is a [SlidingWindow] that is never late, for n up to 10,000. Its
// state grows with the requests in the window.
func SlidingLog(n int, window time.Duration) Limit { return store.SlidingLog(n, window) }

// FixedWindow admits n in a window that starts at the key's first request.
func FixedWindow(n int, window time.Duration) Limit { return store.FixedWindow(n, window) }

// Daily is a quota of n for each calendar day. Periods begin at midnight UTC, or as the
// key's account says. Overage stays in its own period, and a quota starts no ban.
func Daily(n int) Limit { return store.Daily(n) }

// Weekly is [Daily] for a week, which by default begins on Monday.
func Weekly(n int) Limit { return store.Weekly(n) }

// Monthly is [Daily] for a month, which by default begins on the 1st.
func Monthly(n int) Limit { return store.Monthly(n) }

// TokenBucket holds burst tokens and refills n of them per period.
func TokenBucket(n int, per time.Duration, burst int) Limit { return store.TokenBucket(n, per, burst) }

// LeakyBucket lets n requests through per period, evenly spaced. Middleware,
// Wait and Acquire hold up to queue requests for their turn and refuse the
// rest. Allow never waits.
func LeakyBucket(n int, per time.Duration, queue int) Limit { return store.LeakyBucket(n, per, queue) }

// Concurrent admits at most n requests at a time. Outside middleware it needs
// [Policy.Acquire] or [Policy.Do], which know when a request ends.
func Concurrent(n int) Limit { return store.Concurrent(n) }

// Unlimited admits everything and counts nothing. It is for a plan or an override.
func Unlimited() Limit { return store.Unlimited() }

// ParseLimit reads a limit as its String method writes it, or as people type
// it: "100/min", "5 per 15 minutes", "10/s burst 5". See [store.ParseLimit].
func ParseLimit(text string) (Limit, error) { return store.ParseLimit(text) }
