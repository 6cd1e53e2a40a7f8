package account

import "context"

// MaxNameBytes is how much of an account's Name is kept beside a key.
const MaxNameBytes = 256

type givenKey struct{}

// With has a look-up or a credit take a for the key's account, and not ask the rule.
// The dashboard needs that for a key of which it has only an alias.
func With(ctx context.Context, a Account) context.Context {
	return context.WithValue(ctx, givenKey{}, &a)
}

// Given returns the account from With, or nil.
func Given(ctx context.Context) *Account {
	a, _ := ctx.Value(givenKey{}).(*Account)
	return a
}

// NameOf returns the Name of a key's account, or "". s may be nil.
func (s *Source) NameOf(ctx context.Context, key string) string {
	if s == nil || key == "" {
		return ""
	}
	a, _ := s.Ask(ctx, key) // logged there
	return a.Name[:min(len(a.Name), MaxNameBytes)]
}
