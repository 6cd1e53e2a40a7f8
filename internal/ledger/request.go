package ledger

import (
	"fmt"
	"slices"

	"github.com/weir/weir/store"
)

// A Request is the charges that are decided together. It can be cleared and used
// again, so that a decision allocates nothing.
type Request struct {
	// Charges are as [store.Store.Apply] takes them. The ledger may change a
	// charge's Key and Limit to those that it was counted under.
	Charges []store.Charge
	Lines   []Line // one for each charge

	// Degraded says that some of the answer was given without the shared store.
	Degraded bool

	batch []store.Charge // scratch for a part of Charges
}

// Terms are what the ledger needs to know of a charge's rule.
type Terms struct {
	Instance bool // the rule always counts in this process
	Settles  bool // its costs are estimates
	Failure  Failure
}

// A Failure says what happens to a charge that the store does not answer.
type Failure uint8

// The failure modes, which package core documents.
const (
	FailLocal Failure = iota
	FailOpen
	FailClosed
)

// A Line is what the ledger knows about a charge and the store does not.
type Line struct {
	Terms
	place       place
	provisional bool // as the caller asked; a store may set the charge's for reasons of its own
}

// Answered reports whether the charge's Result means anything.
func (ln *Line) Answered() bool { return ln.place != unanswered && ln.place != onTrust }

// A place is where a charge was answered.
type place uint8

const (
	inStore    place = iota
	inLocal          // in the memory beside a shared store
	inReserve        // from allowance that was taken ahead
	inShare          // from this instance's share, while the store was failing
	onTrust          // nowhere: it failed open, and is only owed
	repeated         // by a remembered refusal or ban
	unanswered       // the decision did not need it
)

// Add appends a blank charge, which is filled in place because a Charge is large.
func (r *Request) Add(t Terms) *store.Charge {
	r.Lines = append(r.Lines, Line{Terms: t})
	r.Charges = append(r.Charges, store.Charge{})
	return &r.Charges[len(r.Charges)-1]
}

// Clear empties r, and keeps its memory.
func (r *Request) Clear() { r.Charges, r.Lines, r.Degraded = r.Charges[:0], r.Lines[:0], false }

// Keep returns a copy of a decided request, to be settled after r has been cleared.
func (r *Request) Keep() Request {
	return Request{Charges: slices.Clone(r.Charges), Lines: slices.Clone(r.Lines)}
}

// ClosedError is the error for a request that has no answer: a [FailClosed] charge
// got none, or the store has more callers waiting than it can take.
type ClosedError struct {
	Rule string
	Err  error
}

func (e *ClosedError) Error() string { return fmt.Sprintf("rule %q fails closed: %v", e.Rule, e.Err) }

func (e *ClosedError) Unwrap() error { return e.Err }
