package core

import (
	"cmp"
	"context"

	"github.com/weir/weir/internal/keytext"
)

// Reset forgets what a key has used of a rule, under any plan, and lifts its
// ban, on every instance. It reports whether there was anything to forget. The
// key may be in any spelling. For a rule without a key, key is ignored.
func (l *Limiter) Reset(ctx context.Context, rule, key string) (found bool, err error) {
	r, err := l.findRule(rule)
	if err != nil {
		return false, err
	}
	found, err = l.ledger.Reset(ctx, rule, r.typedKey(key), r.terms)
	return found, unavailable(err)
}

// Lookup lists where a key stands against each of a rule's limits under a plan, or if
// that is "" under its account's. It charges nothing, and does not call LimitsFor.
func (l *Limiter) Lookup(ctx context.Context, rule, key, plan string) ([]Standing, error) {
	r, err := l.findRule(rule)
	if err != nil {
		return nil, err
	}
	a := l.begin(peeks | canQueue)
	defer l.end(a)
	if err := a.addRule(ctx, r, &Call{Key: cmp.Or(key, keytext.Empty), Plan: plan}, nil); err != nil {
		return nil, ruleError(rule, err)
	}
	if err := l.try(ctx, a, new(Decision)); err != nil {
		return nil, err
	}
	return a.standings(nil, &plainCall, true), nil
}
