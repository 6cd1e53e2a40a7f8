package httplimit

import (
	"net/http"
	"time"

	"github.com/weir/weir/adapters/internal/pace"
	"github.com/weir/weir/core"
)

// Transport returns a RoundTripper that keeps calls through next within p, by
// waiting as [core.Policy.Wait] does. If next is nil, it is http.DefaultTransport.
// core.ByRoute gives each host its own limit.
//
// A call that waiting cannot help, or not before its context's deadline, fails
// with a [*core.RefusedError].
//
// When a response says to wait, the caller gets it, and later calls with the same
// key wait that long, up to a minute or [WithMaxPause]. A response says so with:
//   - Retry-After, on 429, 503 or 403;
//   - nothing remaining and a reset time, on any status, in X-RateLimit headers or
//     the IETF's RateLimit fields;
//   - the message of GitHub's secondary limit, on 429 or 403.
//
// A Concurrent slot and a breaker's Timeout last until the response's body is
// closed or read to its end. To a breaker, an error or a 5xx is a failure.
func Transport(p *core.Policy, next http.RoundTripper, opts ...TransportOption) http.RoundTripper {
	if next == nil {
		next = http.DefaultTransport
	}
	return &transport{pace.New(p, opts), next}
}

// A TransportOption configures [Transport].
type TransportOption func(*pace.Pacer)

// WithMaxPause sets the longest that a response can pause calls. With 0 none does.
func WithMaxPause(d time.Duration) TransportOption { return pace.WithMaxPause(d) }

type transport struct {
	pacer *pace.Pacer
	next  http.RoundTripper
}

func (t *transport) RoundTrip(r *http.Request) (resp *http.Response, err error) {
	call, err := t.pacer.Wait(r, nil)
	if err != nil {
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, err
	}
	defer func() {
		if resp == nil { // an error or a panic
			call.Finish(http.StatusBadGateway)
		}
	}()
	if resp, err = t.next.RoundTrip(r.WithContext(call.Context())); err != nil || resp == nil {
		return nil, err
	}
	call.Pause(func() time.Duration { return pauseOf(resp, time.Now()) })
	finishWithBody(call.Ticket, resp)
	return resp, nil
}

// CloseIdleConnections is what http.Client's method of that name looks for.
func (t *transport) CloseIdleConnections() {
	if next, ok := t.next.(interface{ CloseIdleConnections() }); ok {
		next.CloseIdleConnections()
	}
}
