package gate

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/weir/weir/core"
)

type decisionKey struct{}

// Enter returns the request that an allowed verdict's handler runs with.
func (s *Settings) Enter(r *http.Request, v *Verdict) *http.Request {
	return r.WithContext(s.Context(r.Context(), v))
}

// Context is Enter for the request's context alone.
func (s *Settings) Context(ctx context.Context, v *Verdict) context.Context {
	if v.Ticket != nil {
		ctx = v.Ticket.Context()
	}
	if s.keepDecision && (!v.repeat || ctx.Value(decisionKey{}) == nil) {
		ctx = context.WithValue(ctx, decisionKey{}, v.Decision)
	}
	return ctx
}

// Decision returns what Enter left in ctx under WithDecision.
func Decision(ctx context.Context) (core.Decision, bool) {
	d, ok := ctx.Value(decisionKey{}).(core.Decision)
	return d, ok
}

// Leave returns the request that outer middleware should see after the handler:
// inner, with what has been added to it, unless its context ends with the ticket.
func Leave(outer, inner *http.Request) *http.Request {
	if copyBack(outer, inner); inner.Context().Done() != outer.Context().Done() {
		return outer
	}
	return inner
}

// Tracing reads the pattern from the original request, and the server removes a
// form's temporary files only if it finds them there.
func copyBack(outer, inner *http.Request) {
	outer.Pattern, outer.MultipartForm = inner.Pattern, inner.MultipartForm
}

// Work is an allowed request in the terms of one framework.
type Work struct {
	// Serve runs the handler. It returns the status, or 0 if nothing is written,
	// and any error that the handler has left for outer code to render.
	Serve func() (status int, err error)

	// Refuse answers in place of a handler that timed out with nothing written.
	Refuse func(*Verdict)

	// OnStatus arranges for a call of finish when that error is rendered, or when
	// a Streaming response ends.
	OnStatus func(finish func(status int))
}

// Streaming is the status of a response whose body is still to come when its handler has returned.
const Streaming = -1

var errTimedOut = fmt.Errorf("weir: the handler ran past its breaker's timeout: %w", context.DeadlineExceeded)

// renderWait is how long a ticket waits for an error to be rendered. After it
// the slots are released and the charge stands, unless a status comes yet.
const renderWait = time.Second

// Run serves the request and finishes t, which may be nil, also on a panic.
func (w *Work) Run(t *core.Ticket) {
	final := http.StatusInternalServerError
	defer func() { t.Finish(final) }()
	status, err := w.Serve()
	switch {
	case status == Streaming && t != nil:
		t.Detach()
		w.OnStatus(t.Finish)
		t = nil
	case status != 0 || t == nil:
	case t.TimedOut():
		w.Refuse(&Verdict{Err: errors.Join(errTimedOut, err)})
		status = http.StatusServiceUnavailable
	case err != nil:
		// Only the code that renders the error knows its status. Rendering it here
		// would hide it from outer middleware, or render it twice.
		w.OnStatus(finishLater(t))
		t = nil
	}
	final = status
}

func finishLater(t *core.Ticket) func(status int) {
	t.Detach()
	timer := time.AfterFunc(renderWait, t.Done)
	return func(status int) {
		timer.Stop()
		t.Finish(status)
	}
}
