package core

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/internal/overrides"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/internal/watch"
	"github.com/weir/weir/store"
)

func init() {
	sibling.Of = func(v any) sibling.Limiter {
		if l, ok := v.(*Limiter); ok {
			return inside{l}
		}
		if p := v.(*Policy); p != nil && p.limiter != nil {
			return inside{p.limiter}
		}
		return nil
	}
	sibling.Send = func(p any, r *http.Request, router request.Router) (any, func(time.Duration), error) {
		return p.(*Policy).send(r, router)
	}
	sibling.Shed = func(r any, newShedder func(*slog.Logger) guard.Shedder) { r.(*Rule).newShedder = newShedder }
}

// inside is a [sibling.Limiter].
type inside struct{ *Limiter }

func (l inside) Logger() *slog.Logger        { return l.log }
func (l inside) Hooks() *watch.Hooks         { return &l.watch }
func (l inside) Overrides() *overrides.Table { return l.overrides }
func (l inside) Board() (store.Board, bool)  { return l.ledger.Board() }

func (l inside) OnRefusal(hook func(rule, key string, reason uint8, dryRun bool, a *account.Account)) {
	l.hooks.Add(func(r Refusal) { hook(r.Rule, r.Key.Whole(), uint8(r.Reason), r.DryRun, r.account) })
}

func (l inside) Rule(name string) (sibling.Rule, error) {
	r, err := l.findRule(name)
	if err != nil {
		return sibling.Rule{}, err
	}
	return sibling.Rule{About: &r.about, Accounts: r.accounts, Keys: r.settings.Load().Keys, Plans: r.Plan != nil, LimitsFor: r.LimitsFor != nil}, nil
}

func (l inside) CheckOverride(o any) error {
	_, _, err := l.checkOverride(o.(Override))
	return err
}

func (l inside) ReloadFailed(err error) {
	l.reloadFailures.Add(1)
	l.log.Error("weir: cannot reload the limits; the last good ones stay in force", "error", err)
}

func (l inside) Scale(rule string, factor float64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	r, err := l.rule(rule)
	switch {
	case err != nil:
	case r.scope != Instance:
		err = errors.New("only a rule that protects this one process can be scaled by its load; set its Scope to core.Instance")
	case factor > 0 && factor <= 1:
		s := *r.settings.Load()
		s.Scale = factor
		r.install(&s)
		l.waiters.ReleaseAll()
		return nil
	default:
		err = fmt.Errorf("the factor must be above 0 and at most 1, got %v", factor)
	}
	return ruleError(rule, err)
}
