package dashboard

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/weir/weir/core"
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

	Back     *overrideView `json:"back,omitempty"` // the override that a cleared block had covered
	Warnings []string      `json:"warnings,omitempty"`
	Preview  bool          `json:"preview,omitempty"` // nothing was changed

	caution string // if it is not simply safe to repeat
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
	err = d.apply(r.Context(), r.RemoteAddr, &c, func(ctx context.Context) (err error) {
		*c.Found, err = d.lim.Reset(ctx, in.Rule, s.key)
		return err
	})
	return c, err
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
	s, o, err := d.overrideFor(in)
	if err != nil {
		return change{}, err
	}
	if o.For, err = parseFor(in.For); err != nil {
		return change{}, err
	}
	o.Limits = limits
	if err := d.inside.CheckOverride(o); err != nil { // before any question is asked
		return change{}, err
	}
	c := change{
		Action: action, target: target{in.Rule, s.shown, o.Plan, o.AllKeys}, Limits: limits, For: in.For,
		Warnings: d.warningsOf(s, o), Preview: in.Preview,
	}
	switch {
	case in.Preview:
		return c, nil
	case o.Key == "" && !in.Confirm:
		question := fmt.Sprintf(`this changes rule %q for many clients at once; if that is meant, add "confirm":true`, in.Rule)
		if c.Warnings != nil {
			question += ". " + strings.Join(c.Warnings, " ")
		}
		return change{}, fail(http.StatusConflict, "%s", question)
	}
	return c, d.apply(s.context(r), r.RemoteAddr, &c, func(ctx context.Context) error { return d.lim.Override(ctx, o) })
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

// overrideFor returns an override that says no more than whom it is for.
func (d *dashboard) overrideFor(in input) (subject, core.Override, error) {
	s, err := d.subjectOf(in)
	if err != nil {
		return s, core.Override{}, err
	}
	o := core.Override{Rule: in.Rule, Key: s.key, Plan: in.Plan, AllKeys: in.AllKeys || !s.rule.Keyed && in.Plan == ""}
	if hasKey, hasPlan := o.Key != "", o.Plan != ""; hasKey && hasPlan || (hasKey || hasPlan) == o.AllKeys {
		err = errors.New(`give exactly one of "key", "handle", "plan" and "all_keys":true`)
	}
	return s, o, err
}
