package core

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/store"
)

// A Decision is the answer to one request.
//
// If allowed, it describes the limit that would admit the fewest more such
// requests; if refused, the one with the longest wait. When no limit applies,
// Rule is empty and the figures are 0.
type Decision struct {
	Allowed bool
	Reason  Reason
	Rule    string

	// Limit is the most that a key can have left: n with any credit, or a bucket's burst.
	// Remaining is what it has left, counting this request if it was charged.
	Limit, Remaining int

	// RetryAfter is when the same request would pass; 0 if it did, or never will.
	RetryAfter time.Duration

	// ResetAfter is when the allowance is fully replenished.
	ResetAfter time.Duration

	// Degraded says that some of the decision was made without the shared store.
	Degraded bool
}

// A Reason says why a request was refused. It is zero for one that was allowed.
type Reason uint8

// The reasons. Their values never change.
const (
	Exceeded    Reason = 1 // the allowance is used up
	NeverFits   Reason = 2 // the cost is more than the limit, or the limit is 0
	Banned      Reason = 3 // the key is banned, or an outbound call is paused
	QueueFull   Reason = 4 // a leaky bucket has no place left
	Busy        Reason = 5 // every Concurrent slot is held; RetryAfter is a hint of 1 s
	BreakerOpen Reason = 6 // the rule's breaker is open
	Unsettled   Reason = 7 // it would pass if cost that is yet to be settled came back; RetryAfter is a hint of at most 1 s
	QuotaUsedUp Reason = 9 // a Daily, Weekly or Monthly limit is used up; RetryAfter is the end of its period
	Overloaded  Reason = 8 // an overload rule has shed it; RetryAfter is a hint of 1 s
)

var (
	reasons = [...]Reason{
		store.Exceeded: Exceeded, store.Never: NeverFits, store.Banned: Banned,
		store.QueueFull: QueueFull, store.Busy: Busy, store.Unsettled: Unsettled, store.QuotaUsedUp: QuotaUsedUp,
	}
	reasonNames = []string{
		0: "allowed", Exceeded: "exceeded", NeverFits: "can never fit", Banned: "banned",
		QueueFull: "queue full", Busy: "busy", BreakerOpen: "breaker open", Unsettled: "unsettled",
		QuotaUsedUp: "quota used up",
		Overloaded:  "overloaded",
	}
)

// String returns the reason in words, such as "queue full".
func (r Reason) String() string { return nameOf(r, reasonNames...) }

// MarshalText returns the same as String, for JSON and logs.
func (r Reason) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// isGuards reports whether a guard has refused the request, so that the store was not asked.
func (r Reason) isGuards() bool { return r == BreakerOpen || r == Overloaded }

func (r *rule) guardReason() Reason {
	if r.Breaker != nil {
		return BreakerOpen
	}
	return Overloaded
}

// A Standing is where a key stands against one limit.
type Standing struct {
	Rule         string
	Limit        Limit // with any Credit
	Index        int   // of Limit among those that the rule gives the key
	Remaining    int
	Used, Credit int           // of a quota's period; Used is above the Limit if there is overage
	RetryAfter   time.Duration // 0 if a request would pass now, or never will
	ResetAfter   time.Duration
	ResetUnix    int64 // the end of ResetAfter in Unix seconds, rounded up
	Banned       bool
	Metered      bool // it counts a cost, such as tokens, and not requests
	Degraded     bool // read from this instance's memory, since the store is down
}

var (
	// ErrUnavailable is wrapped by the error for a store that is down: from a
	// rule that is [FailClosed], and from calls that need the store itself, such
	// as [Limiter.Override] and [Limiter.Reset].
	ErrUnavailable = errors.New("weir: the store is unavailable")

	// ErrNegativeCost is wrapped by the error for a cost below 0.
	ErrNegativeCost = errors.New("a cost must be 0 or more")
)

// A RefusedError is a refusal, where a call has only an error to give.
type RefusedError struct{ Decision Decision }

func (e *RefusedError) Error() string {
	d := e.Decision
	if d.Rule == pauseRule {
		return fmt.Sprintf("weir: the host has asked us to wait, and such calls are paused for another %v", d.RetryAfter.Round(time.Millisecond))
	}
	if d.RetryAfter == 0 {
		return fmt.Sprintf("weir: rule %q refused the call: %v", d.Rule, d.Reason)
	}
	return fmt.Sprintf("weir: rule %q refused the call: %v; retry after %v", d.Rule, d.Reason, d.RetryAfter)
}
