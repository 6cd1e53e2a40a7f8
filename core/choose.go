package core

import (
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/internal/request"
)

// limitsFor picks the limits that apply to a key. req is nil in a direct call. The
// result may lie in the attempt's scratch space, and lasts until the next call.
func (a *attempt) limitsFor(r *rule, s *settings, key, plan string, req *request.State) []Limit {
	if r.overrides.Empty() && len(s.keys) == 0 && r.Plan == nil {
		return r.usualLimits(s, key, plan, req)
	}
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
	a.limits, complete = limitset.Overlay(a.limits, below)
	return complete
}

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
	if err != nil && r.log.InvalidLimits.Due() {
		r.log.Error("weir: LimitsFor returned invalid limits; using the plan's", "key", r.shown(key), "error", err)
	}
	return err == nil
}
