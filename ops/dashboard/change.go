package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/store"
)

// A change is what was done. It is both the call's answer and its line in the log.
type change struct {
	Action string `json:"action"`
	target
	Limits []core.Limit `json:"limits,omitempty"`
	Amount *int         `json:"amount,omitempty"`
	For    string       `json:"for,omitempty"`
	Found  *bool        `json:"found,omitempty"` // there was something to reset or clear
}

// A target says whom a change or an override is for.
type target struct {
	Rule    string `json:"rule"`
	Key     string `json:"key,omitempty"` // shortened
	Plan    string `json:"plan,omitempty"`
	AllKeys bool   `json:"all_keys,omitempty"`
}

func (d *dashboard) reset(r *http.Request, in input) (change, error) {
	s, err := d.counterOf(in)
	if err != nil {
		return change{}, err
	}
	c := change{Action: "reset", target: target{Rule: in.Rule, Key: s.shown, AllKeys: !s.rule.Keyed}, Found: new(bool)}
	return c, d.apply(r, c, func(ctx context.Context) (err error) {
		*c.Found, err = d.lim.Reset(ctx, in.Rule, s.key)
		return err
	})
}

func (d *dashboard) block(r *http.Request, in input) (change, error) {
	if rule, err := d.rule(in.Rule); err == nil && rule.DryRun {
		return change{}, fail(http.StatusConflict, "rule %q is a dry run, so a block would refuse nobody; block on another rule", in.Rule)
	}
	return d.set(r, "block", in, []core.Limit{core.PerMinute(0)})
}

func (d *dashboard) override(r *http.Request, in input) (change, error) {
	if len(in.Limits) == 0 {
		return change{}, errors.New(`give "limits", such as ["100/min"] or ["unlimited"]`)
	}
	var limits []core.Limit
	for _, text := range in.Limits {
		limit, err := core.ParseLimit(text)
		if err != nil {
			return change{}, err
		}
		limits = append(limits, limit)
	}
	return d.set(r, "override", in, limits)
}

func (d *dashboard) set(r *http.Request, action string, in input, limits []core.Limit) (change, error) {
	o, whom, err := d.overrideFor(in)
	if err != nil {
		return change{}, err
	}
	if o.For, err = parseFor(in.For); err != nil {
		return change{}, err
	}
	if o.Key == "" && !in.Confirm {
		return change{}, fail(http.StatusConflict, `this changes rule %q for many clients at once; if that is meant, add "confirm":true`, in.Rule)
	}
	o.Limits = limits
	c := change{Action: action, target: whom, Limits: limits, For: in.For}
	return c, d.apply(r, c, func(ctx context.Context) error { return d.lim.Override(ctx, o) })
}

func parseFor(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	span, err := store.ParseSpan(text)
	if err == nil && span == 0 {
		err = errors.New("it must be more than 0")
	}
	if err != nil {
		return 0, fmt.Errorf(`"for": %w; leave it out for an override that lasts until it is cleared`, err)
	}
	return span, nil
}

func (d *dashboard) clear(r *http.Request, in input) (change, error) {
	if in.ID != "" {
		return d.clearByID(r, in)
	}
	o, whom, err := d.overrideFor(in)
	if err != nil {
		return change{}, err
	}
	c := change{Action: "clear", target: whom, Found: new(indexOf(d.lim.Overrides()).find(whom) != nil)}
	return c, d.apply(r, c, func(ctx context.Context) error { return d.lim.ClearOverride(ctx, o) })
}

func (d *dashboard) clearByID(r *http.Request, in input) (change, error) {
	if in.Rule+in.Key+in.Handle+in.Plan != "" || in.AllKeys {
		return change{}, errors.New(`"id" names an override by itself; leave the other fields out`)
	}
	active := d.lim.Overrides()
	i := slices.IndexFunc(active, func(o core.ActiveOverride) bool { return o.ID == in.ID })
	if i < 0 {
		return change{}, fail(http.StatusNotFound, "no override has that id; it may have expired or been cleared")
	}
	c := change{Action: "clear", target: targetOf(active[i]), Found: new(true)}
	return c, d.apply(r, c, active[i].Clear)
}

// overrideFor returns an override that says no more than whom it is for.
func (d *dashboard) overrideFor(in input) (core.Override, target, error) {
	s, err := d.subjectOf(in)
	if err != nil {
		return core.Override{}, target{}, err
	}
	o := core.Override{Rule: in.Rule, Key: s.key, Plan: in.Plan, AllKeys: in.AllKeys || !s.rule.Keyed && in.Plan == ""}
	if hasKey, hasPlan := o.Key != "", o.Plan != ""; hasKey && hasPlan || (hasKey || hasPlan) == o.AllKeys {
		err = errors.New(`give exactly one of "key", "handle", "plan" and "all_keys":true`)
	}
	return o, target{in.Rule, s.shown, o.Plan, o.AllKeys}, err
}

// apply makes a change and logs it. The change goes on if its client leaves. One
// that the store did not confirm is logged too, since it may have been made.
func (d *dashboard) apply(r *http.Request, c change, do func(context.Context) error) error {
	ctx := context.WithoutCancel(r.Context())
	log := sibling.Of(d.lim).Logger().With("action", c.Action, "rule", c.Rule)
	switch {
	case c.Key != "":
		log = log.With("key", c.Key)
	case c.Plan != "":
		log = log.With("plan", c.Plan)
	default:
		log = log.With("all_keys", true)
	}
	if c.Limits != nil {
		log = log.With("limits", fmt.Sprint(c.Limits), "for", cmp.Or(c.For, "until cleared"))
	}
	if c.Amount != nil {
		log = log.With("amount", *c.Amount)
	}
	err := do(ctx)
	if err == nil {
		log.InfoContext(ctx, "weir: dashboard: change made", "remote", r.RemoteAddr)
	} else if errors.Is(err, core.ErrUnavailable) {
		log.WarnContext(ctx, "weir: dashboard: change not confirmed by the store", "remote", r.RemoteAddr, "error", err)
	}
	return err
}
