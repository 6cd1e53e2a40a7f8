package guard

import (
	"context"
	"time"

	"github.com/weir/weir/internal/request"
)

// A Visit is one request's passage through one guard.
type Visit struct {
	Guard   Guard
	Key     string
	DryRun  bool
	Timeout time.Duration // for the work; 0 for none
	Answer
}

// Refused reports whether the guard refused the request, or would have but for DryRun.
func (v *Visit) Refused() bool { return v.RetryAfter > 0 }

// Visits are all of one request's.
type Visits []Visit

// Enter enters every guard or none. It returns the index of the one that refused, or -1.
func (vs Visits) Enter(ctx context.Context, req *request.State) (refused int, err error) {
	inside := false
	defer func() {
		if !inside { // also if a function of the user's panics
			vs.Leave(Excluded)
		}
	}()
	for i := range vs {
		v := &vs[i]
		if v.Answer, err = v.Guard.Enter(ctx, Entry{v.Key, req, v.DryRun}); err != nil {
			return -1, err
		}
		if v.Refused() && !v.DryRun {
			return i, nil
		}
	}
	inside = true
	return -1, nil
}

// Restart restarts each pass.
func (vs Visits) Restart() {
	for i := range vs {
		if pass := vs[i].Pass; pass != nil {
			pass.Restart()
		}
	}
}

// Leave leaves the guards that the request is still inside.
func (vs Visits) Leave(o Outcome) {
	for i := range vs {
		if pass := vs[i].Pass; pass != nil {
			vs[i].Pass = nil
			pass.Leave(o)
		}
	}
}

// Timeout returns the shortest that applies to the request, or 0.
func (vs Visits) Timeout() (shortest time.Duration) {
	for _, v := range vs {
		if v.Timeout > 0 && !v.DryRun && (shortest == 0 || v.Timeout < shortest) {
			shortest = v.Timeout
		}
	}
	return shortest
}
