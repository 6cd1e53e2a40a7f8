package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/overrides"
)

// An Override replaces a rule's limits at run time, on every instance.
type Override struct {
	Rule string

	// Exactly one of Key, Plan and AllKeys is set, so that an empty id cannot
	// block everybody. Key may be in any spelling, and is refused if no request can have it.
	Key, Plan string
	AllKeys   bool

	// Limits apply in place of the rule's of the same kind: rates, quotas or [Concurrent]. Where
	// there is no quota, one replaces the rates. A count of 0 blocks, and [Unlimited] exempts.
	Limits []Limit

	// For is how long the override lasts. If zero, it lasts until it is cleared.
	For time.Duration
}

// Override sets an override, in place of any for the same key, plan or whole rule. One
// that a block replaces comes back when that ends or is cleared. An override is in force here
// on return, and on other instances within a second. While a shared store is down, it fails.
func (l *Limiter) Override(ctx context.Context, o Override) error {
	r, entry, err := l.checkOverride(o)
	if err != nil {
		return err
	}
	r.warnOfNoEffect(o)
	if entry.Limits, entry.Name = o.Limits, r.accounts.NameOf(ctx, r.keyOf(&Call{Key: o.Key}, nil)); o.For > 0 {
		entry.Expires = time.Now().Add(o.For)
	}
	return unpublished(l.overrides.Set(ctx, entry))
}

func (l *Limiter) checkOverride(o Override) (*rule, *overrides.Entry, error) {
	r, entry, err := l.target(o, true)
	if err != nil {
		return nil, nil, err
	}
	if o.For != 0 && o.For < minSpan {
		err = fmt.Errorf("an override's For must be 0 (until cleared) or at least %v, got %v", minSpan, o.For)
	}
	if err = cmp.Or(err, r.validateLimits(o.Limits)); err != nil {
		return nil, nil, ruleError(o.Rule, err)
	}
	return r, entry, nil
}

// warnOfNoEffect logs an override that may well change nothing. It is no error,
// since only the program knows which keys and plans it will bring.
func (r *rule) warnOfNoEffect(o Override) {
	s := r.settings.Load()
	if _, known := s.Plans[o.Plan]; o.Plan != "" && !known {
		r.log.Warn("weir: an override is for a plan that the rule does not list", "plan", o.Plan, "fix", "check its spelling")
	}
	if s.DryRun {
		r.log.Warn("weir: an override is for a dry run, which refuses nobody", "fix", "switch the rule's DryRun off, or override another rule")
	}
	r.warnOfDoubt(r.typedKey(o.Key))
}

// ClearOverride clears the override for o's key, plan or whole rule, if there is one.
func (l *Limiter) ClearOverride(ctx context.Context, o Override) error {
	_, entry, err := l.target(o, false)
	if err != nil {
		return err
	}
	return ActiveOverride{ID: entry.ID(), limiter: l}.Clear(ctx)
}

// target returns the rule of an override, and an entry that says whom it is for.
func (l *Limiter) target(o Override, setting bool) (*rule, *overrides.Entry, error) {
	r, err := l.findRule(o.Rule)
	if err != nil {
		return nil, nil, err
	}
	hasKey, hasPlan := o.Key != "", o.Plan != ""
	switch {
	case hasKey && hasPlan || (hasKey || hasPlan) == o.AllKeys:
		err = errors.New("an override needs exactly one of Key, Plan and AllKeys")
	case hasKey && r.Key == nil && o.Key != keytext.Global:
		err = errors.New("it has one counter for everybody and no keys; set AllKeys")
	case hasPlan && r.Plan == nil && r.Account == nil && len(r.settings.Load().Plans) == 0:
		err = errors.New("it has no plans; set Key or AllKeys")
	case len(o.Plan) > maxNameBytes:
		err = fmt.Errorf("a plan's name is at most %d bytes, got %d", maxNameBytes, len(o.Plan))
	case hasKey && setting:
		err = r.checkTyped(o.Key)
	}
	if err != nil {
		return nil, nil, ruleError(o.Rule, err)
	}
	entry := &overrides.Entry{Rule: o.Rule, Plan: o.Plan}
	if hasKey && r.Key != nil {
		key := r.typedKey(o.Key)
		entry.SetKey(key, r.shown(key).String())
	}
	return r, entry, nil
}

func unpublished(err error) error {
	if errors.Is(err, ledger.ErrNoFleet) { // trying again will not help
		return fmt.Errorf("weir: %w", err)
	}
	return unavailable(err)
}

// An ActiveOverride is an override that is in force.
type ActiveOverride struct {
	ID      string // the same on every instance, and for a later override of the same target
	Rule    string
	Key     string // shortened as by [Key.String]; the whole key is not kept
	Plan    string
	AllKeys bool
	Limits  []Limit
	Expires time.Time // zero: until cleared

	limiter *Limiter
}

// Clear clears the override, without the need to know its whole key.
func (o ActiveOverride) Clear(ctx context.Context) error {
	_, _, err := o.limiter.overrides.Clear(ctx, o.ID, "")
	return unpublished(err)
}

// Overrides lists the overrides in force, by rule.
func (l *Limiter) Overrides() []ActiveOverride {
	var list []ActiveOverride
	for id, e := range l.overrides.Live() {
		list = append(list, ActiveOverride{
			ID: id, Rule: e.Rule, Key: e.Label, Plan: e.Plan, AllKeys: e.Digest == "" && e.Plan == "",
			Limits: slices.Clone(e.Limits), Expires: e.Expires, limiter: l,
		})
	}
	slices.SortFunc(list, func(a, b ActiveOverride) int { return cmp.Compare(a.ID, b.ID) })
	return list
}
