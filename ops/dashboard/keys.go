package dashboard

import (
	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/overrides"
	"github.com/weir/weir/ops/internal/figures"
)

type keyView struct {
	Key      string        `json:"key,omitempty"`  // shortened
	Name     string        `json:"name,omitempty"` // of its account
	Handle   string        `json:"handle,omitempty"`
	Override *overrideView `json:"override,omitempty"` // its own
}

type refusedView struct {
	keyView
	Count        int64       `json:"count"`
	Reason       core.Reason `json:"reason"` // of the latest refusal
	DryRun       bool        `json:"dry_run"`
	QuietSeconds float64     `json:"quiet_seconds"`
}

type nearView struct {
	keyView
	Limit      core.Limit `json:"limit"`
	Capacity   int        `json:"capacity"`
	Remaining  int        `json:"remaining"`
	ResetAfter float64    `json:"reset_after_seconds"`
}

func (d *dashboard) keyViewOf(rule string, c figures.Client) keyView {
	v := keyView{Key: c.Label, Handle: d.handleOf(rule, c)}
	if c.Account != nil {
		v.Name = c.Account.Name
	}
	target := &overrides.Entry{Rule: rule}
	target.SetKey(c.Counted(), c.Label)
	v.Override = viewOf(d.inside.Overrides().Find(target.ID()))
	return v
}

func (d *dashboard) listsOf(rule string, f *figures.Rule) (refused []refusedView, nearest []nearView) {
	refused, nearest = []refusedView{}, []nearView{}
	for _, k := range f.Refused {
		refused = append(refused, refusedView{d.keyViewOf(rule, k.Client), k.Count, core.Reason(k.Reason), k.DryRun, k.Quiet})
	}
	for _, k := range f.Near {
		nearest = append(nearest, nearView{d.keyViewOf(rule, k.Client), k.Limit, k.Capacity, k.Remaining, k.ResetAfter})
	}
	return refused, nearest
}
