package httplimit_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/core"
)

// An upstream is a RoundTripper that answers from memory.
type upstream func(*http.Request) (*http.Response, error)

func (u upstream) RoundTrip(r *http.Request) (*http.Response, error) { return u(r) }

func answer(status int, retryAfter string) upstream {
	return func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Header: http.Header{"Retry-After": {retryAfter}}, Body: io.NopCloser(strings.NewReader("body"))}, nil
	}
}

func lastAllowed(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Ratelimit": {`"day";r=0;t=20`}}, Body: http.NoBody}, nil
}

func policyOf(rules ...core.Rule) *core.Policy {
	return core.New(core.WithLogger(slog.New(slog.DiscardHandler))).Policy(rules...)
}

type closeSpy struct {
	io.Reader
	closed bool
}

func (c *closeSpy) Close() error { c.closed = true; return nil }

// call makes a whole call, and returns how long it took.
func call(ctx context.Context, rt http.RoundTripper, host string) (time.Duration, error) {
	start := time.Now()
	r, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+host+".example/", nil)
	resp, err := rt.RoundTrip(r)
	if err == nil {
		_, err = io.ReadAll(resp.Body)
		resp.Body.Close()
	}
	return time.Since(start), err
}

func TestTransportWaits(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		limit core.Limit
		next  upstream
		opts  []httplimit.TransportOption
		want  time.Duration
	}{
		"for the limit":     {core.PerSecond(1), answer(200, ""), nil, s},
		"after 429":         {core.PerSecond(9), answer(429, "7"), nil, 7 * s},
		"after 503":         {core.PerSecond(9), answer(503, "Sat, 01 Jan 2000 00:00:09 GMT"), nil, 9 * s},
		"after 403":         {core.PerSecond(9), answer(403, "7"), nil, 7 * s},
		"not a plain 403":   {core.PerSecond(9), answer(403, ""), nil, 0},
		"not if turned off": {core.PerSecond(9), answer(429, "7"), []httplimit.TransportOption{httplimit.WithMaxPause(0)}, 0},
		"before a refusal":  {core.PerSecond(9), lastAllowed, nil, 20 * s},
		"not after 301":     {core.PerSecond(9), answer(301, "7"), nil, 0},
		"a minute at most":  {core.PerSecond(9), answer(429, "86400"), nil, 60 * s},
		"up to another cap": {core.PerSecond(9), answer(429, "7"), []httplimit.TransportOption{httplimit.WithMaxPause(2 * s)}, 2 * s},
	} {
		synctest.Test(t, func(t *testing.T) {
			rt := httplimit.Transport(policyOf(core.ByRoute("host", c.limit)), c.next, c.opts...)
			var waits []time.Duration
			for _, host := range []string{"a", "b", "a"} {
				wait, err := call(t.Context(), rt, host)
				if waits = append(waits, wait); err != nil {
					t.Error(name, err)
				}
			}
			if !slices.Equal(waits, []time.Duration{0, 0, c.want}) {
				t.Errorf("%s: waited %v, want only the last to wait %v", name, waits, c.want)
			}
		})
	}
}

func TestTransportClosesTheBodyOfACallThatIsNotSent(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		ctx     context.Context
		limit   core.Limit
		refused bool
	}{
		"never fits": {t.Context(), core.PerSecond(0), true},
		"queue full": {t.Context(), core.LeakyBucket(1, time.Hour, 0), true},
		"cancelled":  {cancelled, core.PerSecond(5), false},
	} {
		rt := httplimit.Transport(policyOf(core.Global("all", c.limit)), answer(200, ""))
		_, _ = call(c.ctx, rt, "a") // fills the queue
		body := &closeSpy{Reader: strings.NewReader("x")}
		r, _ := http.NewRequestWithContext(c.ctx, http.MethodPost, "http://a.example/", body)
		_, err := rt.RoundTrip(r) //nolint:bodyclose // there is no response
		if _, refused := errors.AsType[*core.RefusedError](err); err == nil || refused != c.refused || !body.closed {
			t.Errorf("%s: error %v, body closed: %v", name, err, body.closed)
		}
	}
}

func TestTransportHoldsItsSlotAndContextUntilTheBodyEnds(t *testing.T) {
	for name, end := range map[string]func(io.ReadCloser){
		"closed": func(b io.ReadCloser) { b.Close() },
		"read":   func(b io.ReadCloser) { _, _ = io.ReadAll(b) },
	} {
		synctest.Test(t, func(t *testing.T) {
			var sent context.Context
			rule := core.Rule{Name: "one", Limits: []core.Limit{core.Concurrent(1)}, Breaker: &core.Breaker{Timeout: time.Hour}}
			rt := httplimit.Transport(policyOf(rule), upstream(func(r *http.Request) (*http.Response, error) {
				sent = r.Context()
				return answer(200, "")(r)
			}))
			resp, err := (&http.Client{Transport: rt}).Get("http://a.example/")
			if _, has := sent.Deadline(); err != nil || !has || sent.Err() != nil {
				t.Fatalf("%s: error %v, deadline: %v, context: %v", name, err, has, sent.Err())
			}
			time.AfterFunc(time.Minute, func() { end(resp.Body) })
			if wait, err := call(t.Context(), rt, "a"); err != nil || wait.Round(time.Second) != time.Minute {
				t.Errorf("%s: the second call waited %v (%v), want a minute", name, wait, err)
			}
		})
	}
}

func TestTransportTellsTheBreaker(t *testing.T) {
	for name, c := range map[string]struct {
		next  upstream
		opens bool
	}{
		"404":     {answer(404, ""), false},
		"500":     {answer(500, ""), true},
		"error":   {func(*http.Request) (*http.Response, error) { return nil, io.ErrClosedPipe }, true},
		"timeout": {func(r *http.Request) (*http.Response, error) { <-r.Context().Done(); return nil, r.Context().Err() }, true},
		"broken body": {func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF))}, nil
		}, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			rt := httplimit.Transport(policyOf(core.Rule{Name: "up", Breaker: &core.Breaker{Timeout: time.Second, MinRequests: 1}}), c.next)
			_, _ = call(t.Context(), rt, "a")
			_, err := call(t.Context(), rt, "a")
			if _, open := errors.AsType[*core.RefusedError](err); open != c.opens {
				t.Errorf("%s: the next call's error is %v", name, err)
			}
		})
	}
}
