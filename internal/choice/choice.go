// Package choice picks the limits that apply to a key. From the top, they come from an
// override of the key, the Config's entry for it, an override of its plan or of all keys,
// the rule's LimitsFor, its account, its plan and the rule. Each replaces limits of its own kind.
package choice

import (
	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/internal/overrides"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store"
)

// Sources are where a rule's limits come from, besides its Settings.
type Sources struct {
	Overrides *overrides.Set
	Plan      func(keyfunc.Request) string        // may be nil
	LimitsFor func(keyfunc.Request) []store.Limit // may be nil

	// Accepts reports whether what LimitsFor has returned is valid.
	Accepts func(limits []store.Limit, key string) bool
}

// A Chooser has the room to lay limits over each other. Its zero value is ready.
type Chooser struct{ limits []store.Limit }

// Choose returns a key's limits, which last until the next call. req is nil in a direct
// call, and acct for a rule without accounts.
func (c *Chooser) Choose(from *Sources, s *Settings, key, plan string, req *request.State, acct *account.Account) []store.Limit {
	if from.Overrides.Empty() && len(s.Keys) == 0 && from.Plan == nil && acct == nil {
		return from.usual(s, key, plan, req, nil)
	}
	c.limits = c.limits[:0]
	if o := from.Overrides.ForKey(key); o != nil && c.overlay(o.Limits) || len(s.Keys) > 0 && c.overlay(s.Keys[key]) {
		return c.limits
	}
	if plan == "" && from.Plan != nil && req != nil {
		plan = from.Plan(keyfunc.Request(request.NewView(req)))
	}
	var own []store.Limit
	if plan == "" && acct != nil {
		plan, own = acct.Plan, acct.Limits
	}
	if o := from.Overrides.ForPlan(plan); o != nil {
		if all := from.Overrides.ForPlan(""); c.overlay(o.Limits) || all != nil && c.overlay(all.Limits) {
			return c.limits
		}
	}
	usual := from.usual(s, key, plan, req, own)
	if len(c.limits) == 0 {
		return usual
	}
	c.limits, _ = limitset.Overlay(c.limits, usual, true)
	return c.limits
}

func (c *Chooser) overlay(below []store.Limit) (complete bool) {
	c.limits, complete = limitset.Overlay(c.limits, below, false)
	return complete
}

// usual picks among the limits that no operator has set for this key or plan. own are its account's.
func (from *Sources) usual(s *Settings, key, plan string, req *request.State, own []store.Limit) []store.Limit {
	if from.LimitsFor != nil && req != nil {
		if limits := from.LimitsFor(keyfunc.Request(request.NewView(req))); len(limits) > 0 && from.Accepts(limits, key) {
			return limits
		}
	}
	if len(own) > 0 {
		return own
	}
	return s.OfPlan(plan)
}
