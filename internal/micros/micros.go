// Package micros tells and converts time in the whole microseconds that stores work in.
package micros

import "time"

// Max is a hundred years. Longer spans are cut to it, so that a time plus a
// span is exact in a float64 and fits a Duration.
const Max = 100 * 365 * 24 * 3600 * 1_000_000

// Of returns d in microseconds, rounded up.
func Of(d time.Duration) int64 { return int64(min(d, Max*time.Microsecond)+999) / 1000 }

// Duration returns n microseconds.
func Duration(n int64) time.Duration { return time.Duration(n) * time.Microsecond }

// Rate returns how many a second n per window is.
func Rate(n float64, window int64) float64 { return n / float64(window) * 1e6 }

// Slice returns the span within which requests share a mark of a sliding window
// of n, or of a log.
func Slice(log bool, n, window int64) int64 {
	const perWindow = 64
	if log || n <= perWindow {
		return 1
	}
	return max(window/perWindow, 1)
}

// DebtSlice returns the span within which debt shares a mark as it is paid off.
// A long log would otherwise be written anew for each window of debt.
func DebtSlice(log bool, n, window int64) int64 {
	if log && n > 256 {
		return max(window/64, 1)
	}
	return 1
}
