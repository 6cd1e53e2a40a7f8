package core

import (
	"slices"

	"github.com/weir/weir/internal/request"
)

// limitsFor picks the limits that apply to a key. req is nil in a direct call. The
// result may lie in the attempt's scratch space, and lasts until the next call.
func (a *attempt) limitsFor(r *rule, s *settings, key, plan string, req *request.State) []Limit {
	a.limits = a.limits[:0]
	if o := r.overrides.ForKey(key); o != nil && a.overlay(o.Limits) {
		return a.limits
	}
	if len(s.keys) > 0 && a.overlay(s.keys[key]) {
		return a.limits
	}
	if plan == "" && r.Plan != nil && req != nil {
		plan = r.Plan(viewOf(req))
	}
	if o := r.overrides.ForPlan(plan); o != nil {
		if a.overlay(o.Limits) {
			return a.limits
		}
		if all := r.overrides.ForPlan(""); all != nil && a.overlay(all.Limits) {
			return a.limits
		}
	}
	usual := r.usualLimits(s, key, plan, req)
	if len(a.limits) == 0 {
		return usual
	}
	a.overlay(usual)
	return a.limits
}

func (a *attempt) overlay(below []Limit) (complete bool) {
	a.limits, complete = overlay(a.limits, below)
	return complete
}

// overlay appends to top the limits below that it does not replace, and reports
// whether anything further below could matter no more. Rates replace rates and a
// Concurrent limit replaces another, so that changing the one never takes away the
// other. Unlimited and a block replace everything.
func overlay(top, below []Limit) (all []Limit, complete bool) {
	if slices.ContainsFunc(top, isFinal) {
		return top, true
	}
	empty, hasRate, hasSlots := len(top) == 0, slices.ContainsFunc(top, isRate), slices.ContainsFunc(top, isConcurrent)
	for _, l := range below {
		if empty || isRate(l) && !hasRate || isConcurrent(l) && !hasSlots {
			top = append(top, l)
		}
	}
	return top, slices.ContainsFunc(below, isUnlimited) || slices.ContainsFunc(top, isFinal) ||
		slices.ContainsFunc(top, isRate) && slices.ContainsFunc(top, isConcurrent)
}

// isFinal reports whether l is unlimited or a block.
func isFinal(l Limit) bool { return l.Count() == 0 }

// usualLimits picks among the limits that no operator has set for this key or plan.
func (r *rule) usualLimits(s *settings, key, plan string, req *request.State) []Limit {
	if r.LimitsFor != nil && req != nil {
		if limits := r.LimitsFor(viewOf(req)); len(limits) > 0 && r.accepts(limits, key) {
			return limits
		}
	}
	if plan != "" {
		if limits, ok := s.plans[plan]; ok {
			return limits
		}
	}
	return s.limits
}

func (r *rule) accepts(limits []Limit, key string) bool {
	err := r.validateLimits(limits)
	if err != nil && r.invalidLog.due() {
		r.log.Error("weir: LimitsFor returned invalid limits; using the plan's", "key", r.shown(key), "error", err)
	}
	return err == nil
}
