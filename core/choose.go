package core

import (
	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/internal/request"
)

// limitsFor picks the limits that apply to a key. req is nil in a direct call, and acct for a rule
// without accounts. The result may lie in the attempt's scratch space, and lasts until the next call.
func (a *attempt) limitsFor(r *rule, s *settings, key, plan string, req *request.State, acct *account.Account) []Limit {
	if r.overrides.Empty() && len(s.keys) == 0 && r.Plan == nil && acct == nil {
		return r.usualLimits(s, key, plan, req, nil)
	}
	a.limits = a.limits[:0]
	if o := r.overrides.ForKey(key); o != nil && a.overlay(o.Limits) || len(s.keys) > 0 && a.overlay(s.keys[key]) {
		return a.limits
	}
	if plan == "" && r.Plan != nil && req != nil {
		plan = r.Plan(viewOf(req))
	}
	var own []Limit
	if plan == "" && acct != nil {
		plan, own = acct.Plan, acct.Limits
	}
	if o := r.overrides.ForPlan(plan); o != nil {
		if all := r.overrides.ForPlan(""); a.overlay(o.Limits) || all != nil && a.overlay(all.Limits) {
			return a.limits
		}
	}
	usual := r.usualLimits(s, key, plan, req, own)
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

// usualLimits picks among the limits that no operator has set for this key or plan. own are its account's.
func (r *rule) usualLimits(s *settings, key, plan string, req *request.State, own []Limit) []Limit {
	if r.LimitsFor != nil && req != nil {
		if limits := r.LimitsFor(viewOf(req)); len(limits) > 0 && r.accepts(limits, key) {
			return limits
		}
	}
	if len(own) > 0 {
		return own
	}
	return s.ofPlan(plan)
}

func (s *settings) ofPlan(plan string) []Limit {
	if plan != "" && s.plans[plan] != nil {
		return s.plans[plan]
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
