package httplimit

import (
	"fmt"
	"net/http"
	"time"

	"github.com/weir/weir/adapters/internal/gate"
	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/sibling"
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
	t := &transport{policy: gate.NeedPolicy(p), next: next, maxPause: time.Minute}
	for _, opt := range opts {
		if opt == nil {
			panic("weir: an option is nil; leave it out")
		}
		opt(t)
	}
	return t
}

// A TransportOption configures [Transport].
type TransportOption func(*transport)

// WithMaxPause sets the longest that a response can pause calls. With 0 none does.
func WithMaxPause(d time.Duration) TransportOption {
	if d != 0 && d < time.Millisecond {
		panic(fmt.Sprintf("weir: WithMaxPause needs 0 or at least 1ms, got %v; give it a unit, as in 30*time.Second", d))
	}
	return func(t *transport) { t.maxPause = d }
}

type transport struct {
	policy   *core.Policy
	next     http.RoundTripper
	maxPause time.Duration
}

func (t *transport) RoundTrip(r *http.Request) (resp *http.Response, err error) {
	acquired, pause, err := sibling.Send(t.policy, r)
	if err != nil {
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, err
	}
	ticket := acquired.(*core.Ticket)
	defer func() {
		if resp == nil { // an error or a panic
			ticket.Finish(http.StatusBadGateway)
		}
	}()
	if resp, err = t.next.RoundTrip(r.WithContext(ticket.Context())); err != nil || resp == nil {
		return nil, err
	}
	if t.maxPause > 0 {
		pause(min(pauseOf(resp, time.Now()), t.maxPause))
	}
	finishWithBody(ticket, resp)
	return resp, nil
}

// CloseIdleConnections is what http.Client's method of that name looks for.
func (t *transport) CloseIdleConnections() {
	if next, ok := t.next.(interface{ CloseIdleConnections() }); ok {
		next.CloseIdleConnections()
	}
}
