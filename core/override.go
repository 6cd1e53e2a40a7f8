package core

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/store"
)

// An Override replaces a rule's limits at run time, on every instance.
type Override struct {
	Rule string

	// Exactly one of Key, Plan and AllKeys is set, so that an empty id cannot
	// block everybody. An address may be in any spelling.
	Key, Plan string
	AllKeys   bool

	// Limits apply in place of the rule's. A count of 0 blocks, and
	// [Unlimited] exempts.
	Limits []Limit

	// For is how long the override lasts. If zero, it lasts until it is cleared.
	For time.Duration
}

// Override sets an override, in place of any for the same key, plan or whole
// rule. It is in force here on return, and on other instances within a second.
// While a shared store is down, it fails.
func (l *Limiter) Override(ctx context.Context, o Override) error {
	r, entry, err := l.target(o)
	if err != nil {
		return err
	}
	if o.For != 0 && o.For < minSpan {
		return ruleError(o.Rule, fmt.Errorf("an override's For must be 0 (until cleared) or at least %v, got %v", minSpan, o.For))
	}
	if err := r.validateLimits(o.Limits); err != nil {
		return ruleError(o.Rule, err)
	}
	r.warnOfNoEffect(o)
	entry.Limits = o.Limits
	data, err := json.Marshal(entry)
	if err != nil {
		return ruleError(o.Rule, err)
	}
	record := store.Record{ID: entry.id(), Data: string(data)}
	if o.For > 0 {
		record.Expires = time.Now().Add(o.For)
	}
	return l.publish(ctx, record)
}

// ClearOverride clears the override for o's key, plan or whole rule, if there is one.
func (l *Limiter) ClearOverride(ctx context.Context, o Override) error {
	_, entry, err := l.target(o)
	if err != nil {
		return err
	}
	return l.publish(ctx, store.Record{ID: entry.id()})
}

// target returns the rule of an override, and an entry that says whom it is for.
func (l *Limiter) target(o Override) (*rule, *override, error) {
	r, err := l.findRule(o.Rule)
	if err != nil {
		return nil, nil, err
	}
	hasKey, hasPlan := o.Key != "", o.Plan != ""
	switch {
	case hasKey && hasPlan || (hasKey || hasPlan) == o.AllKeys:
		err = errors.New("an override needs exactly one of Key, Plan and AllKeys")
	case hasKey && r.Key == nil && o.Key != globalKey:
		err = errors.New("it has one counter for everybody and no keys; set AllKeys")
	case hasPlan && r.Plan == nil && len(r.settings.Load().plans) == 0:
		err = errors.New("it has no plans; set Key or AllKeys")
	case len(o.Plan) > maxNameBytes:
		err = fmt.Errorf("a plan's name is at most %d bytes, got %d", maxNameBytes, len(o.Plan))
	default:
		err = r.checkTyped(o.Key)
	}
	if err != nil {
		return nil, nil, ruleError(o.Rule, err)
	}
	entry := &override{Rule: o.Rule, Plan: o.Plan}
	if hasKey && r.Key != nil {
		key := r.typedKey(o.Key)
		digest := store.DigestOf(key)
		entry.Digest, entry.Filter, entry.Label = hex.EncodeToString(digest[:]), filterOf(key), r.shown(key).String()
	}
	return r, entry, nil
}

func (l *Limiter) publish(ctx context.Context, record store.Record) error {
	return unavailable(l.ledger.Publish(ctx, record))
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
	return o.limiter.publish(ctx, store.Record{ID: o.ID})
}

// Overrides lists the overrides in force, by rule.
func (l *Limiter) Overrides() []ActiveOverride {
	l.mu.RLock()
	var list []ActiveOverride
	for _, set := range l.overrides {
		for id, o := range set.byID {
			if o.live() {
				list = append(list, ActiveOverride{
					ID: id, Rule: o.Rule, Key: o.Label, Plan: o.Plan, AllKeys: o.Digest == "" && o.Plan == "",
					Limits: slices.Clone(o.Limits), Expires: o.expires, limiter: l,
				})
			}
		}
	}
	l.mu.RUnlock()
	slices.SortFunc(list, func(a, b ActiveOverride) int { return cmp.Compare(a.ID, b.ID) })
	return list
}
