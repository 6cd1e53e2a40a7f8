package ledger

import (
	"errors"
	"slices"

	"github.com/weir/weir/store"
)

// prepare readies a request for a shared store.
func (r *Request) prepare() {
	for i := range r.Charges {
		ch := &r.Charges[i]
		r.Lines[i].place, r.Lines[i].provisional, ch.Result = unanswered, ch.Provisional, store.Result{}
		switch {
		case ch.Key == "":
			ch.Digest = globalDigest
		case i > 0 && ch.Key == r.Charges[i-1].Key:
			ch.Digest = r.Charges[i-1].Digest
		default:
			ch.Digest = store.DigestOf(ch.Key)
		}
	}
}

// blocked answers for limits of 0, which need no store.
func (r *Request) blocked() (found bool) {
	for i := range r.Charges {
		if ch := &r.Charges[i]; !ch.DryRun && !ch.Limit.Admits(0) {
			ch.Result, r.Lines[i].place, found = store.Result{Verdict: store.Never}, repeated, true
		}
	}
	return found
}

func (r *Request) refused() bool {
	for i := range r.Charges {
		if ch := &r.Charges[i]; ch.Verdict != store.Fits && !ch.DryRun {
			return true
		}
	}
	return false
}

// failedWith returns a charge that has this error, or with nil any error.
func (r *Request) failedWith(target error) *store.Charge {
	for i := range r.Charges {
		if ch := &r.Charges[i]; ch.Err != nil && (target == nil || errors.Is(ch.Err, target)) {
			return ch
		}
	}
	return nil
}

func (r *Request) failWhere(op store.Op, picked func(i int) bool, err error) {
	for i := range r.Charges {
		if picked(i) {
			fail(op, &r.Charges[i], err)
		}
	}
}

// unanswer forgets the answers that came from some places.
func (r *Request) unanswer(from ...place) {
	for i := range r.Charges {
		if ch, ln := &r.Charges[i], &r.Lines[i]; slices.Contains(from, ln.place) {
			ch.Result, ch.Provisional, ln.place = store.Result{}, ln.provisional, unanswered
		}
	}
}

// applyTo has apply answer the charges that are picked, and notes the place.
func (r *Request) applyTo(p place, picked func(i int) bool, apply func([]store.Charge)) {
	var buf [16]int
	indexes := buf[:0]
	for i := range r.Charges {
		if picked(i) {
			indexes, r.Lines[i].place = append(indexes, i), p
		}
	}
	switch len(indexes) {
	case 0:
	case len(r.Charges):
		apply(r.Charges)
	default:
		r.batch = r.batch[:0]
		for _, i := range indexes {
			r.batch = append(r.batch, r.Charges[i])
		}
		apply(r.batch)
		for j, i := range indexes {
			r.Charges[i] = r.batch[j]
		}
	}
}
