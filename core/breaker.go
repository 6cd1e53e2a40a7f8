package core

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/breaker"
	"github.com/weir/weir/internal/ready"
)

// A Breaker stops calling something that is failing. It belongs to a route, an
// outbound host or a whole rule, never to a client, and each instance has its own.
//
// A failure is a 5xx, a panic, an error or a timeout. weir's own refusals and
// cancelled requests are left out.
type Breaker struct {
	// Timeout is a deadline for the context of the work. Zero means none.
	Timeout time.Duration

	// A failure opens the breaker if ErrorPercent (default 50) of the requests that
	// ended in the last ten seconds failed, and there were at least MinRequests
	// (default 20).
	ErrorPercent, MinRequests int

	// Cooldown (default 5 s) is how long it stays open. Then one trial request
	// either closes it or opens it again.
	Cooldown time.Duration
}

func (r *rule) validateBreaker() error {
	switch b := r.Breaker; {
	case b == nil:
		return nil
	case r.newShedder != nil:
		return errors.New("an overload rule cannot have a Breaker; give that a rule of its own")
	case r.Scope == PerClient,
		r.Scope != Shared && r.Key != nil && !r.keyedByService() && r.about.Kind != ready.Given:
		return errors.New("a breaker belongs to a route, a host or a whole rule, never to a client; use ByRoute or Global, or set Scope to Shared if the key names a service")
	case b.ErrorPercent < 0 || b.ErrorPercent > 100:
		return fmt.Errorf("the breaker's ErrorPercent must be from 1 to 100, got %d", b.ErrorPercent)
	case b.MinRequests < 0:
		return fmt.Errorf("the breaker's MinRequests must be positive, got %d", b.MinRequests)
	case b.Timeout != 0 && b.Timeout < minSpan, b.Cooldown != 0 && b.Cooldown < minSpan:
		return fmt.Errorf("the breaker's Timeout and Cooldown must be 0 or at least %v, got %v and %v; give them a unit", minSpan, b.Timeout, b.Cooldown)
	}
	return nil
}

func (r *rule) newBreakers() *breaker.Set {
	return breaker.NewSet(breaker.Settings{
		ErrorPercent: cmp.Or(r.Breaker.ErrorPercent, 50),
		MinRequests:  cmp.Or(r.Breaker.MinRequests, 20),
		Cooldown:     cmp.Or(r.Breaker.Cooldown, 5*time.Second),
		Timeout:      r.Breaker.Timeout,
		Opened:       func(key string) { r.log.Warn("weir: breaker opened", "key", r.shown(key)) },
		Closed:       func(key string) { r.log.Info("weir: breaker closed", "key", r.shown(key)) },
	})
}
