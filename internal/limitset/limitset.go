// Package limitset knows how several limits go together: which may stand side by
// side, which replace each other, and which of their answers counts.
package limitset

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

const maxLimits = 16

// IsLeaky reports whether l is a leaky bucket.
func IsLeaky(l store.Limit) bool { return l.Algorithm() == store.AlgLeakyBucket }

// IsConcurrent reports whether l counts slots.
func IsConcurrent(l store.Limit) bool { return l.Algorithm() == store.AlgConcurrent }

// IsUnlimited reports whether l counts nothing.
func IsUnlimited(l store.Limit) bool { return l.Algorithm() == store.AlgUnlimited }

// IsQuota reports whether l counts by the calendar.
func IsQuota(l store.Limit) bool { return l.Algorithm() == store.AlgCalendar }

// IsRate reports whether l counts cost over time.
func IsRate(l store.Limit) bool { return l.Window() > 0 }

// ShareCounter reports whether a key's usage of the one limit counts for the other.
func ShareCounter(a, b store.Limit) bool {
	return a.Algorithm() == b.Algorithm() && micros.Of(a.Window()) == micros.Of(b.Window())
}

// Check returns what is wrong with a list of limits for one rule, which may settle its costs.
func Check(limits []store.Limit, settles bool) error {
	if len(limits) == 0 {
		return errors.New("no limits; give at least one, such as 100/min (core.PerMinute(100)) or unlimited (core.Unlimited())")
	}
	if len(limits) > maxLimits {
		return fmt.Errorf("%d limits are too many; give at most %d", len(limits), maxLimits)
	}
	for i, l := range limits {
		if err := l.Validate(); err != nil {
			return err
		}
		if IsUnlimited(l) && len(limits) > 1 {
			return errors.New("unlimited cannot stand beside other limits; keep one or the other")
		}
		if IsLeaky(l) && settles {
			return fmt.Errorf("%v is a leaky bucket, whose turns cannot be settled afterwards; use a token bucket or leave Settle out", l)
		}
		for _, other := range limits[:i] {
			if IsLeaky(l) && IsLeaky(other) {
				return fmt.Errorf("%v and %v are both leaky buckets, and a request can wait in one queue only; keep one", other, l)
			}
			if ShareCounter(l, other) {
				return fmt.Errorf("%v and %v would share a counter, having the same algorithm and window; keep the lower", other, l)
			}
		}
	}
	return nil
}

// Overlay appends to top the limits below that it does not replace, and reports whether
// anything further below could matter no more. Paces, quotas and Concurrent limits each replace
// their own kind, so that changing one never takes away another. Unlimited and a block replace
// everything. A quota also lifts a block, and replaces the paces of a bottom list without a quota.
func Overlay(top, below []store.Limit, bottom bool) (all []store.Limit, complete bool) {
	if slices.ContainsFunc(top, isFinal) {
		return top, true
	}
	empty, hasPace, hasQuota, hasSlots := len(top) == 0, slices.ContainsFunc(top, isPace), slices.ContainsFunc(top, IsQuota), slices.ContainsFunc(top, IsConcurrent)
	converts := bottom && !slices.ContainsFunc(below, IsQuota)
	for _, l := range below {
		paceReplaced := hasPace || hasQuota && (converts || isFinal(l))
		if empty || isPace(l) && !paceReplaced || IsQuota(l) && !hasQuota || IsConcurrent(l) && !hasSlots {
			top = append(top, l)
		}
	}
	return top, slices.ContainsFunc(below, IsUnlimited) || slices.ContainsFunc(top, isFinal)
}

// isPace reports whether l is a window or a bucket.
func isPace(l store.Limit) bool { return IsRate(l) && !IsQuota(l) }

// isFinal reports whether l is unlimited or a block.
func isFinal(l store.Limit) bool { return l.Count() == 0 }

// Tighter reports whether a says more about a decision than b: it refuses for longer
// or, if both fit, would admit fewer more such requests.
func Tighter(a, b *store.Charge) bool {
	switch {
	case a.Verdict == store.Never || b.Verdict == store.Never:
		return b.Verdict != store.Never
	case a.Verdict != store.Fits || b.Verdict != store.Fits:
		return a.RetryAfter > b.RetryAfter || b.Verdict == store.Fits
	case IsConcurrent(a.Limit) != IsConcurrent(b.Limit):
		return IsConcurrent(b.Limit)
	}
	moreA, moreB := RequestsLeft(a), RequestsLeft(b)
	return moreA < moreB || moreA == moreB && a.ResetAfter > b.ResetAfter
}

// GivesSlots reports whether l is a Concurrent limit that admits anybody.
func GivesSlots(l store.Limit) bool { return IsConcurrent(l) && l.Count() > 0 }

// RequestsLeft returns how many more requests like ch's would fit.
func RequestsLeft(ch *store.Charge) int {
	if ch.Cost <= 1 || IsConcurrent(ch.Limit) {
		return ch.Remaining
	}
	return ch.Remaining / ch.Cost
}
