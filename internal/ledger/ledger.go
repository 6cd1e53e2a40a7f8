// Package ledger stands between package core and a store. Core makes the same
// calls whatever the store is, and on the memory store they pass straight through.
//
// On a shared store, which can fail, the ledger makes one promise: what the store
// ends up counting is what was served, and trouble hands out no new allowance.
//
//   - It remembers each counter's last answer in an entry (learn.go).
//   - While the store fails, it serves this instance's share of what was left
//     (share.go), and notes that in the entry as owed.
//   - It pays what is owed, and writes back what the store has lost (payment.go):
//     before a request for that counter (catchup.go), or in the background (payer.go).
//   - It gives back what the store took for a caller who was not served (settle.go).
//   - If asked to, it takes allowance for busy counters ahead (reserve.go).
//
// Quotas add periods (period.go), credits (credit.go) and alerts (alerts.go).
package ledger

import (
	"context"
	"log/slog"
	"time"

	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/memstore"
)

// Config is what a ledger needs from its limiter. No field may be left out.
// The functions may be called before [New] returns.
type Config struct {
	Log       *slog.Logger
	Timeout   time.Duration // the longest that a request waits for the store
	Instances int           // the size of the fleet until the store has told it

	// Reserves has busy counters decided from allowance that is taken ahead, if the
	// store is a [store.Reserver].
	Reserves bool

	// Rules names the rules that the limiter has at present.
	Rules func() []string

	// Record gets each published record, from this instance or another.
	Record func(store.Record)

	// Wake is called when a refused request may now pass, as after a Reset.
	Wake func()

	// Settling, which alone may be nil, is shown each charge whose cost is about to rise.
	Settling func(*store.Charge)
}

// A Ledger is a limiter's only back end. It is safe for concurrent use.
type Ledger struct {
	config Config
	memory *memstore.Store // the store, if that is in this process
	shared *shared         // otherwise

	neighbours *neighbours // with memory
	alerts     alerts
}

// New returns a ledger over s. If s shares records, New waits for them.
func New(s store.Store, c Config) *Ledger {
	l := &Ledger{config: c}
	l.alerts.log, l.alerts.claim = c.Log, l.claimAlert
	if memory, ok := s.(*memstore.Store); ok {
		l.memory, l.neighbours = memory, neighboursOf(memory)
		l.neighbours.join(c)
		return l
	}
	l.shared = newShared(s, c)
	l.shared.alerts = &l.alerts
	l.shared.join()
	return l
}

// Decide answers r's charges, for [store.Take] or [store.Peek]. The error is
// ctx's or a [*ClosedError], and nothing stays charged then.
func (l *Ledger) Decide(ctx context.Context, op store.Op, r *Request) (err error) {
	if l.shared == nil {
		err = l.memory.Apply(ctx, op, r.Charges)
	} else {
		err = l.shared.decide(ctx, op, r)
	}
	if l.alerts.hooks.Load() != nil && err == nil {
		l.alerts.seeAll(op, r)
	}
	return err
}

// Settle corrects the taken charges that are picked to their Final cost, even if
// ctx has ended. What a shared store does not settle now is owed to it.
func (l *Ledger) Settle(ctx context.Context, r *Request, picked func(*store.Charge) bool) error {
	taken := func(i int) bool { return r.Charges[i].Taken && picked(&r.Charges[i]) }
	for i := range r.Charges {
		// What is counted beside a shared store has only a digest for its Key.
		if ch := &r.Charges[i]; ch.Final > ch.Cost && r.Lines[i].place != inLocal && l.config.Settling != nil && taken(i) {
			l.config.Settling(ch)
		}
	}
	if l.shared != nil {
		l.shared.settle(ctx, r, taken)
		return nil
	}
	var err error
	r.applyTo(inStore, taken, func(charges []store.Charge) { err = l.memory.Apply(ctx, store.Settle, charges) })
	if l.alerts.hooks.Load() != nil {
		l.alerts.seeAll(store.Settle, r)
	}
	return err
}

// Refund gives back the picked charges of a request that will not run.
func (l *Ledger) Refund(ctx context.Context, r *Request, picked func(*store.Charge) bool) {
	_ = l.Settle(ctx, r, picked) // Final is still 0, and the charges were valid when they were taken
	for i := range r.Charges {
		r.Charges[i].Taken = false
	}
}

// Meter returns a new meter for a rule, or nil if there is no short way.
func (l *Ledger) Meter(rule string) sibling.Meter {
	if l.shared != nil {
		return nil
	}
	return sibling.NewMeter(l.memory, rule)
}

// Ban bans a rule's key for d on every instance, even if ctx has ended. If the
// store fails, the ban holds here and is owed to it.
func (l *Ledger) Ban(ctx context.Context, rule, key string, d time.Duration) {
	ctx = context.WithoutCancel(ctx)
	ch := store.Charge{Rule: rule, Key: key, Digest: store.DigestOf(key), Limit: store.Unlimited(), Ban: d}
	s := l.shared
	if s == nil {
		_ = l.memory.Apply(ctx, store.Ban, []store.Charge{ch}) // the charge is valid
		return
	}
	now := s.lock()
	s.oweBan(&ch, now)
	s.makeRoom(now)
	s.unlock()
	if !s.closed.Load() {
		_ = s.payFor(ctx, &ch) // logged there
	}
}

// Close pays what a shared store is owed, leaves its fleet and stops its use.
// Later requests follow their failure mode.
func (l *Ledger) Close() error {
	if s := l.shared; s == nil {
		l.alerts.flush()
	} else if !s.closed.Swap(true) {
		s.closeReserves()
		s.close()
		l.alerts.flush()
		s.fleet.leave()
	}
	return nil
}
