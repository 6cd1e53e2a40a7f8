// Package guard is the contract between core and what watches work from its start
// to its end: a rule's breakers, or its shedder. A guard is entered before the store
// is asked, so a request that it refuses uses up nothing.
package guard

import (
	"context"
	"time"

	"github.com/weir/weir/internal/request"
)

// A Guard belongs to one rule, and is safe for concurrent use.
type Guard interface {
	// Enter may hold the work for a while. The error is ctx's.
	Enter(ctx context.Context, e Entry) (Answer, error)
}

// An Entry is work that asks to run.
type Entry struct {
	Key     string
	Request *request.State // its HTTP is nil in a direct call
	DryRun  bool           // the work runs whatever the answer, and must not be held
}

// An Answer lets work in, refuses it, or in a dry run may do both.
type Answer struct {
	Pass       Pass          // nil unless the work is inside
	RetryAfter time.Duration // 0 unless it is refused
}

// A Pass is held by work that is inside a guard.
type Pass interface {
	// Restart says that the work was held up after it entered, and begins only now.
	Restart()

	// Leave must be called once, when the work ends.
	Leave(Outcome)
}

// An Outcome is how work ended.
type Outcome uint8

// The outcomes.
const (
	Succeeded Outcome = iota
	Failed
	Cancelled
	Excluded // weir kept the work from running
)

// A Shedder is a guard against overload. It has no use for the work's status.
type Shedder interface {
	Guard
	Load() Load
}

// Load is core.Load, which documents it.
type Load struct {
	Limit, InFlight, Waiting int
	Shedding                 bool
	Shed                     map[int]uint64
}
