package pace

import (
	"net/http"
	"strings"
	"time"
)

// Asked returns how long a response's headers ask its caller to wait, which may be
// any length. ok is false if they leave that open.
func Asked(status int, h http.Header, now time.Time) (wait time.Duration, ok bool) {
	now = serverTime(h, now)
	if wait, ok := retryAfter(h, now); ok && (IsRefusal(status) || status == http.StatusServiceUnavailable) {
		return wait, true
	}
	if age, _ := parseSeconds(h.Get("Age")); age > 0 { // a cache's figures are old, and may be another client's
		return 0, true
	}
	q, ok := tightestQuota(h, now)
	if !ok && status == http.StatusTooManyRequests { // which says as much as a Remaining of 0
		q, _ = prefixedQuota(h, "X-Ratelimit-", now)
	}
	if q.remaining == 0 && q.reset > 0 {
		return q.reset, true
	}
	return 0, false
}

// IsRefusal reports whether servers give the status to a caller who is over a limit.
func IsRefusal(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusForbidden
}

// serverTime returns what a date in the response is measured from, since the two
// clocks may differ.
func serverTime(h http.Header, now time.Time) time.Time {
	if date, err := http.ParseTime(h.Get("Date")); err == nil {
		return date
	}
	return now
}

func retryAfter(h http.Header, now time.Time) (wait time.Duration, ok bool) {
	text := strings.TrimSpace(h.Get("Retry-After"))
	if until, err := http.ParseTime(text); err == nil {
		return max(until.Sub(now), 0), true
	}
	return parseSeconds(text)
}
