package core

import (
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
)

// statusClientLeft is nginx's status for a request that its client gave up.
const statusClientLeft = 499

// An Outcome is how a request ended, for a rule's Settle function.
type Outcome struct {
	// Request is the request. In a direct call it is a blank one.
	Request keyfunc.Request

	// Status is the response's. A panic is 500. It is 499 if the client left
	// and the handler wrote nothing or a 5xx; the cost is then never lowered.
	// Cost is what was charged.
	Status, Cost int

	// Reported is the sum of what the handler gave to [Report], if HasReport.
	Reported  int
	HasReport bool
}

func (w *work) outcome(status int) Outcome {
	if !w.settles {
		return Outcome{}
	}
	if errors.Is(w.parentErr(), context.Canceled) && (status == 0 || status >= 500) {
		status = statusClientLeft
	} else if status == 0 {
		status = http.StatusOK
	}
	req := w.req
	if req.HTTP == nil {
		req.HTTP, _ = http.NewRequestWithContext(w.ctx, http.MethodGet, "/", http.NoBody) // constant and valid
	}
	return Outcome{
		Request: viewOf(&req), Status: status,
		Reported: int(w.notes.reported.Load()), HasReport: w.notes.hasReport.Load(),
	}
}

// OnlyStatuses returns a Settle function that counts only responses with one of
// the statuses, such as 401 for failed logins. Every request is charged while it
// runs, so parallel guesses cannot get past the limit.
func OnlyStatuses(statuses ...int) func(Outcome) int {
	if len(statuses) == 0 {
		panic("weir: OnlyStatuses needs a status, such as http.StatusUnauthorized")
	}
	statuses = slices.Clone(statuses)
	return func(o Outcome) int {
		if slices.Contains(statuses, o.Status) {
			return o.Cost
		}
		return 0
	}
}

// RefundServerErrors is a Settle function that does not charge for a 5xx.
func RefundServerErrors(o Outcome) int {
	if o.Status >= 500 {
		return 0
	}
	return o.Cost
}

// Reported is a Settle function that charges what the handler gave to [Report].
// If it reported nothing, the charge stands.
func Reported(o Outcome) int {
	if o.HasReport {
		return o.Reported
	}
	return o.Cost
}

// Report adds n, such as the model tokens used, to the figure that Settle
// functions get for the request. ctx is the request's context. Report does
// nothing if n is negative, or no rule settles the request.
func Report(ctx context.Context, n int) {
	notes := notesOf(ctx)
	if notes == nil || n < 0 {
		return
	}
	notes.hasReport.Store(true)
	if sum := notes.reported.Add(int64(n)); sum < 0 || sum > math.MaxInt {
		notes.reported.Store(math.MaxInt)
	}
}

// notes is what the work tells the tickets around it. Stacked middlewares share one.
type notes struct {
	reported  atomic.Int64
	hasReport atomic.Bool
	refused   atomic.Bool // weir refused the work further in
}

func notesOf(ctx context.Context) *notes {
	n, _ := ctx.Value(request.NotesKey).(*notes)
	return n
}

// noteRefusal tells the tickets around a request that weir has refused it further in.
func noteRefusal(ctx context.Context) {
	if n := notesOf(ctx); n != nil {
		n.refused.Store(true)
	}
}

func withNotes(ctx context.Context, fresh bool) (context.Context, *notes) {
	if n := notesOf(ctx); n != nil && !fresh {
		return ctx, n
	}
	n := new(notes)
	return context.WithValue(ctx, request.NotesKey, n), n //nolint:staticcheck // see NotesKey
}
