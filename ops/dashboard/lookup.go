package dashboard

import (
	"net/http"
	"slices"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/ops/internal/figures"
)

type allowance struct {
	Rule string `json:"rule"`
	keyView
	Plan        string     `json:"plan,omitempty"`
	PlanUnknown bool       `json:"plan_unknown,omitempty"` // Limits are those of a key without a plan
	AccountSeen bool       `json:"account_seen,omitempty"` // it is the handle's, and may have changed since
	Warning     string     `json:"warning,omitempty"`      // requests do not, or may not, have this key
	Limits      []standing `json:"limits"`                 // none: unlimited
}

type standing struct {
	Limit      core.Limit `json:"limit"`
	Capacity   int        `json:"capacity"`
	Remaining  int        `json:"remaining"`
	Used       int        `json:"used,omitempty"` // of a quota, with any overage
	Credit     int        `json:"credit,omitempty"`
	RetryAfter float64    `json:"retry_after_seconds"`
	ResetAfter float64    `json:"reset_after_seconds"`
	Banned     bool       `json:"banned"`
	Degraded   bool       `json:"degraded"`
}

func (d *dashboard) lookup(r *http.Request, in input) (allowance, error) {
	s, err := d.counterOf(in)
	if err != nil {
		return allowance{}, err
	}
	ctx, a := s.context(r), allowance{Rule: in.Rule, Plan: in.Plan, Limits: []standing{}}
	acct, err := s.account(ctx)
	if err != nil {
		return allowance{}, err
	}
	if acct != nil {
		if ctx, a.AccountSeen = account.With(ctx, *acct), s.standsIn(); a.Plan == "" {
			a.Plan = acct.Plan
		}
	}
	standings, err := d.lim.Lookup(ctx, in.Rule, s.key, in.Plan)
	if err != nil {
		return allowance{}, err
	}
	if s.rule.Keyed {
		a.keyView = d.keyViewOf(in.Rule, figures.ClientOf(s.inner, s.key, acct))
		if _, err := s.inner.About.Typed(s.key); err != nil {
			a.Warning = err.Error()
		} else if !keytext.IsStandIn(s.key) && s.key == s.shown { // the advice may quote it
			a.Warning = s.inner.About.Doubt(s.key)
		}
	}
	a.PlanUnknown = in.Plan == "" && d.figures.NeedsRequest(s.rule, s.inner, acct != nil) && !d.hasOwnRates(s, a.Override)
	for _, st := range standings {
		a.Limits = append(a.Limits, standing{
			st.Limit, st.Limit.Capacity(), st.Remaining, st.Used, st.Credit, seconds(st.RetryAfter), seconds(st.ResetAfter), st.Banned, st.Degraded,
		})
	}
	return a, nil
}

// hasOwnRates reports whether a key's rates are the same on any plan.
func (d *dashboard) hasOwnRates(s subject, own *overrideView) bool {
	limits := s.inner.Keys[keytext.Bounded(s.key)]
	if own != nil {
		limits = slices.Concat(limits, own.Limits)
	}
	if wide := d.inside.Overrides().Wide(s.rule.Name); len(wide) == 1 && wide[""] != nil {
		limits = slices.Concat(limits, wide[""].Limits)
	}
	return slices.ContainsFunc(limits, func(l core.Limit) bool { return limitset.IsRate(l) || l.Count() == 0 })
}
