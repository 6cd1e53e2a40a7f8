package dashboard

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/internal/overrides"
	"github.com/weir/weir/store"
)

// warningsOf says, in sentences, who gets less under an override for a plan or all keys, and whose count starts afresh.
func (d *dashboard) warningsOf(s subject, o core.Override) (warnings []string) {
	if o.Key != "" || overrides.Blocks(o.Limits) {
		return nil
	}
	before := map[string][]core.Limit{}
	for plan, e := range d.inside.Overrides().Wide(o.Rule) {
		if e.Blocks() {
			e = e.Covers() // nothing is lower than a block
		}
		if e != nil {
			before[plan] = e.Limits
		}
	}
	after := maps.Clone(before)
	after[o.Plan] = o.Limits

	plans := []string{o.Plan}
	if o.AllKeys {
		plans = slices.Concat(plans, slices.Collect(maps.Keys(s.rule.Plans)), slices.Collect(maps.Keys(before)))
		slices.Sort(plans)
	}
	for _, plan := range slices.Compact(plans) {
		who := "Plan " + plan
		if plan == "" && len(s.rule.Plans) > 0 {
			who = "A key without a plan"
		} else if plan == "" {
			who = "The limit"
		}
		was, will := limitsOf(s.rule, before, plan), limitsOf(s.rule, after, plan)
		if isLower(will, was) {
			warnings = append(warnings, fmt.Sprintf("%s gets lower: from %s to %s.", who, joinLimits(was), joinLimits(will)))
		}
		if fresh := withNewCounters(will, was); len(fresh) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s starts afresh: %s does not count what was used of %s.", who, joinLimits(fresh), joinLimits(was)))
		}
	}
	if s.inner.LimitsFor || s.inner.Accounts != nil {
		warnings = append(warnings, "Limits that the program gives a key are replaced too, and may get lower or start afresh.")
	}
	return warnings
}

// limitsOf returns a plan's limits under some overrides, which are by plan, with "" for all keys.
func limitsOf(rule core.RuleStats, wide map[string][]core.Limit, plan string) (limits []core.Limit) {
	usual := rule.Plans[plan]
	if usual == nil {
		usual = rule.Limits
	}
	for i, below := range [][]core.Limit{wide[plan], wide[""], usual} {
		var complete bool
		if limits, complete = limitset.Overlay(limits, below, i == 2); complete {
			break
		}
	}
	return limits
}

// isLower reports whether limits admit less than others do: at once, within any of their
// windows, in the long run, or side by side.
func isLower(limits, others []core.Limit) bool {
	const longRun = 10 * 365 * 24 * time.Hour
	spans := []time.Duration{0, time.Nanosecond, longRun}
	for _, l := range slices.Concat(limits, others) {
		spans = append(spans, l.Window())
	}
	return slices.ContainsFunc(spans, func(span time.Duration) bool { return most(limits, span) < most(others, span) })
}

// most returns how much limits admit within a span, or if that is 0, side by side.
func most(limits []core.Limit, span time.Duration) float64 {
	least := math.Inf(1)
	for _, l := range limits {
		windows := float64(span) / float64(l.Window())
		switch {
		case limitset.IsUnlimited(l) || limitset.IsConcurrent(l) != (span == 0):
		case span == 0:
			least = min(least, float64(l.Count()))
		case l.Algorithm() == store.AlgTokenBucket || limitset.IsLeaky(l):
			least = min(least, max(float64(l.Capacity()), math.Round(windows*float64(l.Count()))))
		default:
			least = min(least, math.Ceil(windows)*float64(l.Count()))
		}
	}
	return least
}

// withNewCounters returns the rates that share a counter with none of others.
func withNewCounters(limits, others []core.Limit) []core.Limit {
	return slices.DeleteFunc(slices.Clone(limits), func(l core.Limit) bool {
		return !limitset.IsRate(l) || slices.ContainsFunc(others, func(other core.Limit) bool { return limitset.ShareCounter(l, other) })
	})
}

func joinLimits(limits []core.Limit) string {
	var texts []string
	for _, l := range limits {
		texts = append(texts, l.String())
	}
	if texts == nil {
		return "no limit"
	}
	return strings.Join(texts, " and ")
}
