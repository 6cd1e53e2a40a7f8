// Package ledger stands between package core and a store. Core makes the same
// calls whatever the store is. On the memory store they pass straight through.
// On a shared store, which can fail, the ledger remembers what it was told and
// decides by itself when there is no answer.
package ledger

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/weir/weir/store"
	"github.com/weir/weir/store/memstore"
)

// Config is what a ledger needs from its limiter. No field may be left out.
// The functions may be called before [New] returns.
type Config struct {
	Log       *slog.Logger
	Timeout   time.Duration // the longest that a request waits for the store
	Instances int           // the size of the fleet until the store has told it

	// Rules names the rules that the limiter has at present.
	Rules func() []string

	// Record gets each published record, from this instance or another.
	Record func(store.Record)

	// Wake is called when a refused request may now pass, as after a Reset.
	Wake func()
}

// A Ledger is a limiter's only back end. It is safe for concurrent use.
type Ledger struct {
	config Config
	store  store.Store

	// local is the store itself if that is in memory. Otherwise shared is set,
	// and local counts for Instance rules and during an outage.
	local  *memstore.Store
	shared *sharedStore

	instances atomic.Int64
}

// New returns a ledger over s. If s shares records, New waits for them, at most
// for the timeout.
func New(s store.Store, c Config) *Ledger {
	l := &Ledger{config: c, store: s}
	l.instances.Store(int64(c.Instances))
	if mem, ok := s.(*memstore.Store); ok {
		l.local = mem
		return l
	}
	l.local, l.shared = memstore.New(), newSharedStore(s, c.Log)
	l.join()
	return l
}

// Decide answers r's charges, for [store.Take] or [store.Peek]. The error is
// ctx's or a [*FailedClosed], and nothing is charged then.
func (l *Ledger) Decide(ctx context.Context, op store.Op, r *Request) error {
	if l.shared == nil {
		return l.local.Apply(ctx, op, r.Charges)
	}
	return l.applyShared(ctx, op, r)
}

// A Meter is one rule's short way to a decision.
type Meter = memstore.Meter

// Meter returns a new meter for a rule, or nil if there is no short way.
func (l *Ledger) Meter(rule string) *Meter {
	if l.shared != nil {
		return nil
	}
	return l.local.Meter(rule)
}

// Ban bans a rule's key for d on every instance, even if ctx has ended. If the
// store fails, the ban still holds here.
func (l *Ledger) Ban(ctx context.Context, rule, key string, d time.Duration) {
	ctx = context.WithoutCancel(ctx)
	ban := []store.Charge{{Rule: rule, Key: key, Limit: store.Unlimited(), Ban: d}}
	if l.shared != nil {
		_ = l.shared.apply(ctx, l.config.Timeout, store.Ban, ban) // logged there
		ban[0].Key = localKey(key)
	}
	_ = l.local.Apply(ctx, store.Ban, ban) // never fails
}

// Close leaves the fleet and stops the use of a shared store. Later requests
// follow their failure mode.
func (l *Ledger) Close() error {
	if l.shared != nil {
		l.shared.closed.Store(true)
		l.shared.leave()
	}
	return nil
}
