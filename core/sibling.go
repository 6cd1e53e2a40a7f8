package core

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/internal/sibling"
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

func (l inside) Logger() *slog.Logger { return l.log }

func (l inside) Key(rule, text string) (key, shown string, err error) {
	r, err := l.findRule(rule)
	if err != nil {
		return "", "", err
	}
	key = r.typedKey(text)
	if shown = r.shown(key).String(); r.Account != nil && r.Key != nil && text != "" {
		key = r.about.Counted(text) // a stand-in would find no account
	}
	return key, shown, nil
}

func (l inside) Account(ctx context.Context, rule, key string) (name, plan string) {
	if r, err := l.findRule(rule); err == nil && r.accounts != nil {
		a, _ := r.accounts.Ask(ctx, r.keyOf(&Call{Key: key}, nil)) // logged there
		name, plan = a.Name, a.Plan
	}
	return name, plan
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
		s.scale = factor
		r.install(&s)
		l.waiters.ReleaseAll()
		return nil
	default:
		err = fmt.Errorf("the factor must be above 0 and at most 1, got %v", factor)
	}
	return ruleError(rule, err)
}
