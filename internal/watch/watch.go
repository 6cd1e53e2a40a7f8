// Package watch tells the dashboard and the tracer of the few decisions that they
// want to know about, at next to no cost to all the others.
package watch

import (
	"context"
	"math/bits"
	"sync"
	"time"

	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/store"
)

// Hooks are one limiter's.
type Hooks struct {
	Near     List[Near]
	Degraded List[Degraded]

	once     sync.Once
	recorder any
}

// Near says that a key has used at least half of a limit.
type Near struct {
	Rule, Key           string
	Limit               store.Limit
	Capacity, Remaining int // with any credit
	ResetAfter          time.Duration
	Anchor              time.Time
	Account             *account.Account // nil if none is at hand; valid during the call
}

// Degraded says that a decision was made without the shared store.
type Degraded struct {
	Context context.Context
	Rule    string
	Allowed bool
}

// Recorder returns the limiter's one recorder, which the first caller makes.
func (h *Hooks) Recorder(create func() any) any {
	h.once.Do(func() { h.recorder = create() })
	return h.recorder
}

// Allowed looks at a charge of an allowed request, which was made for key.
func (h *Hooks) Allowed(ch *store.Charge, key string, acct *account.Account) {
	if h.Near.Used() {
		h.look(ch, key, acct, max(ch.Cost, 1), ch.Remaining)
	}
}

// Settled looks at a charge that is about to be corrected.
func (h *Hooks) Settled(ch *store.Charge) {
	if extra := ch.Final - ch.Cost; extra > 0 && h.Near.Used() {
		h.look(ch, ch.Key, nil, extra, max(ch.Remaining-extra, 0))
	}
}

// look tells only each time that another 16 have been used, and more often as the last few go.
func (h *Hooks) look(ch *store.Charge, key string, acct *account.Account, cost, remaining int) {
	capacity := ch.Limit.Capacity() + ch.Credit
	if remaining > capacity/2 || ch.Verdict != store.Fits || ch.Limit.Window() == 0 {
		return
	}
	if grain := min(bits.Len(uint(remaining)>>2), 4); remaining>>grain != (remaining+cost)>>grain || remaining == 0 || remaining+cost > capacity/2 {
		h.Near.Tell(Near{ch.Rule, key, ch.Limit, capacity, remaining, ch.ResetAfter, ch.Anchor, acct})
	}
}
