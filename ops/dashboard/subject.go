package dashboard

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/ops/internal/figures"
)

// A subject is the rule and the key that an input names.
type subject struct {
	rule  core.RuleStats
	inner sibling.Rule
	key   string           // whole, or an alias; empty if none is named, or the rule has no keys
	shown string           // the key that it is counted under, shortened
	seen  *figures.Account // the account that came with its handle
}

var shortened = regexp.MustCompile(`^.{0,8}…[0-9a-f]{6}$`)

func (d *dashboard) subjectOf(in input) (s subject, err error) {
	if s.rule, err = d.rule(in.Rule); err != nil {
		return s, err
	}
	if s.inner, err = d.inside.Rule(in.Rule); err != nil {
		return s, err
	}
	s.key = in.Key
	switch {
	case in.Key != "" && in.Handle != "":
		return s, errors.New(`give "key" or "handle", not both`)
	case shortened.MatchString(in.Key):
		return s, errors.New("that is a shortened key; give the whole key, or pick it from the most refused keys, which have handles")
	case in.Handle != "":
		if err := d.openHandle(in.Handle, &s); err != nil {
			return s, err
		}
	}
	switch {
	case s.key == "":
	case s.rule.Keyed:
		s.key, s.shown = s.inner.Key(s.key)
	case s.key == keytext.Global:
		s.key = ""
	default:
		err = fmt.Errorf("rule %q has one counter for everybody and no keys; leave the key out", in.Rule)
	}
	return s, err
}

// counterOf is subjectOf for a call that is about one counter.
func (d *dashboard) counterOf(in input) (subject, error) {
	s, err := d.subjectOf(in)
	if err == nil && s.rule.Keyed && s.key == "" {
		err = fmt.Errorf(`rule %q counts by key; give "key" or "handle"`, in.Rule)
	}
	return s, err
}

// standsIn reports whether the key is not one that the rule's Account function would know.
func (s subject) standsIn() bool {
	return s.inner.Accounts != nil && s.key != keytext.Empty && keytext.IsStandIn(s.key)
}

// context keeps the limiter from asking for the account of such a key.
func (s subject) context(r *http.Request) context.Context {
	if s.standsIn() {
		return account.With(r.Context(), s.seen.Value())
	}
	return r.Context()
}

// account returns the key's account, or nil if it has none or that is unknown.
func (s subject) account(ctx context.Context) (*account.Account, error) {
	switch {
	case s.inner.Accounts == nil || s.standsIn() && s.seen == nil:
		return nil, nil
	case s.standsIn():
		return new(s.seen.Value()), nil
	}
	a, err := s.inner.Accounts.Ask(ctx, s.key)
	return &a, err
}

func (d *dashboard) rule(name string) (core.RuleStats, error) {
	var names []string
	for _, r := range d.lim.Stats().Rules {
		if r.Name == name {
			return r, nil
		}
		names = append(names, r.Name)
	}
	status := http.StatusNotFound
	if name == "" {
		status = http.StatusBadRequest
	}
	return core.RuleStats{}, fail(status, `"rule" must be one of %q`, names)
}
