package work

import (
	"context"
	"math"
	"sync/atomic"

	"github.com/weir/weir/internal/request"
)

// Notes is what a handler tells the work around it. Stacked middlewares share one.
type Notes struct {
	Refused atomic.Bool // weir refused the work further in

	reported  atomic.Int64
	hasReport atomic.Bool
}

// Reported returns the sum of what was given to [Report], and whether anything was.
func (n *Notes) Reported() (sum int, ok bool) {
	if n == nil {
		return 0, false
	}
	return int(n.reported.Load()), n.hasReport.Load()
}

// Report adds n, unless it is negative, to the notes in ctx.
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

// NoteRefusal tells the work around a request that weir has refused it further in.
func NoteRefusal(ctx context.Context) {
	if n := notesOf(ctx); n != nil {
		n.Refused.Store(true)
	}
}

func notesOf(ctx context.Context) *Notes {
	n, _ := ctx.Value(request.NotesKey).(*Notes)
	return n
}

func withNotes(ctx context.Context, fresh bool) (context.Context, *Notes) {
	if n := notesOf(ctx); n != nil && !fresh {
		return ctx, n
	}
	n := new(Notes)
	return context.WithValue(ctx, request.NotesKey, n), n //nolint:staticcheck // see NotesKey
}
