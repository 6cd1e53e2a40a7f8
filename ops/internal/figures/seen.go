package figures

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/sibling"
)

// A seen is a key in one of this instance's tables.
type seen struct {
	key     string
	account atomic.Pointer[account.Account]

	once  sync.Once
	named Client
}

// note keeps a copy of the key's account, if there is one and it is news.
func (s *seen) note(a *account.Account) {
	if a == nil {
		return
	}
	old := s.account.Load()
	if old == nil || old.Name != cut(a.Name) || old.Plan != cut(a.Plan) || !old.Anchor.Equal(a.Anchor) || !slices.Equal(old.Limits, a.Limits) {
		s.account.Store(&account.Account{Name: strings.Clone(cut(a.Name)), Plan: strings.Clone(cut(a.Plan)), Limits: slices.Clone(a.Limits), Anchor: a.Anchor})
	}
}

func (s *seen) client(rule sibling.Rule) Client {
	s.once.Do(func() { s.named = ClientOf(rule, s.key, nil) })
	c := s.named
	c.Account = accountOf(s.account.Load())
	return c
}

// ask renews the key's account. An empty one may only mean that the function needs a request's context.
func (s *seen) ask(ctx context.Context, rule sibling.Rule) {
	if rule.Accounts == nil || keytext.IsStandIn(s.key) || s.key == keytext.Global {
		return
	}
	a, err := rule.Accounts.Ask(ctx, s.key) // logged there
	if err == nil && ctx.Err() == nil && (a.Name+a.Plan != "" || len(a.Limits) > 0 || !a.Anchor.IsZero()) {
		s.note(&a)
	}
}
