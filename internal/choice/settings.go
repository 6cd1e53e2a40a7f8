package choice

import (
	"math"
	"slices"
	"time"

	"github.com/weir/weir/store"
)

// Settings are the part of a rule that can change at run time. A value is never
// modified once it is in use.
type Settings struct {
	Limits []store.Limit
	Plans  map[string][]store.Limit
	Keys   map[string][]store.Limit
	Ban    time.Duration
	DryRun bool
	Scale  float64

	Sole *store.Limit // if every request gets just this limit, and passes or fails at once
}

// OfPlan returns a plan's limits, or for an unknown plan the rule's own.
func (s *Settings) OfPlan(plan string) []store.Limit {
	if plan != "" && s.Plans[plan] != nil {
		return s.Plans[plan]
	}
	return s.Limits
}

// Has reports whether any limit, of any plan or key, is of a kind.
func (s *Settings) Has(kind func(store.Limit) bool) bool {
	for _, lists := range []map[string][]store.Limit{s.Plans, s.Keys, {"": s.Limits}} {
		for _, limits := range lists {
			if slices.ContainsFunc(limits, kind) {
				return true
			}
		}
	}
	return false
}

// Scaled returns l lowered by the Scale.
func (s *Settings) Scaled(l store.Limit) store.Limit {
	return l.Resize(func(n int) int { return max(int(math.Round(float64(n)*s.Scale)), 1) })
}

// ClonePlans returns a copy that shares no list with plans.
func ClonePlans(plans map[string][]store.Limit) map[string][]store.Limit {
	clone := make(map[string][]store.Limit, len(plans))
	for name, limits := range plans {
		clone[name] = slices.Clone(limits)
	}
	return clone
}
