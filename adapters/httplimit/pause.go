package httplimit

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"time"
)

// pauseOf returns how long a response asks its caller to wait, which may be any
// length. It may replace the body with one that reads the same.
func pauseOf(resp *http.Response, now time.Time) time.Duration {
	h, status := resp.Header, resp.StatusCode
	now = serverTime(h, now)
	refused := status == http.StatusTooManyRequests || status == http.StatusForbidden
	if wait, ok := retryAfter(h, now); ok && (refused || status == http.StatusServiceUnavailable) {
		return wait
	}
	if age, _ := parseSeconds(h.Get("Age")); age > 0 { // a cache's figures are old, and may be another client's
		return 0
	}
	q, ok := tightestQuota(h, now)
	if !ok && status == http.StatusTooManyRequests { // which says as much as a Remaining of 0
		q, _ = prefixedQuota(h, "X-Ratelimit-", now)
	}
	if q.remaining == 0 && q.reset > 0 {
		return q.reset
	}
	if refused && isSecondaryLimit(resp) {
		return time.Minute // as GitHub's docs say
	}
	return 0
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

// isSecondaryLimit recognises the refusal of GitHub's that only its message tells
// from an ordinary 403.
func isSecondaryLimit(resp *http.Response) bool {
	if resp.Body == nil || resp.Header.Get("X-Github-Request-Id") == "" && resp.Header.Get("X-Ratelimit-Resource") == "" {
		return false
	}
	start, err := io.ReadAll(io.LimitReader(resp.Body, 512))
	resp.Body = &peekedBody{resp.Body, start, err}
	return bytes.Contains(start, []byte("secondary rate limit"))
}

// A peekedBody gives the caller what has been read of it already.
type peekedBody struct {
	io.ReadCloser
	start []byte
	err   error // that ended the start
}

func (b *peekedBody) Read(p []byte) (int, error) {
	if len(b.start) > 0 {
		n := copy(p, b.start)
		b.start = b.start[n:]
		return n, nil
	}
	if b.err != nil {
		return 0, b.err
	}
	return b.ReadCloser.Read(p)
}
