package adaptertest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
)

const (
	limitHeader     = "X-RateLimit-Limit"
	remainingHeader = "X-RateLimit-Remaining"
	resetHeader     = "X-RateLimit-Reset"
	retryAfter      = "Retry-After"
)

type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// is checks the status and pairs of header names and values. "" means absent.
func (r reply) is(status int, header ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Errorf("status %d, want %d; body %q", r.status, status, r.body)
	}
	for pair := range slices.Chunk(header, 2) {
		if got := strings.Join(r.header.Values(pair[0]), " | "); got != pair[1] {
			r.t.Errorf("%s is %q, want %q", pair[0], got, pair[1])
		}
	}
	return r
}

// isProblem is is for a response with an RFC 9457 body.
func (r reply) isProblem(status int, header ...string) reply {
	r.t.Helper()
	var p struct {
		Type, Title, Detail string
		Status              int
	}
	err := json.Unmarshal([]byte(r.body), &p)
	if err != nil || p.Type != "about:blank" || p.Title != http.StatusText(status) || p.Status != status || p.Detail == "" {
		r.t.Errorf("body %q is not a problem with status %d (%v)", r.body, status, err)
	}
	return r.is(status, append(header, "Content-Type", "application/problem+json", "Cache-Control", "no-store")...)
}
