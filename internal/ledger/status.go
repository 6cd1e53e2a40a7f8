package ledger

import (
	"context"
	"time"

	"github.com/weir/weir/store"
)

// Status is how the ledger stands with its store.
type Status struct {
	Shared       bool // the store is not this process's memory
	Instances    int  // in the fleet, as last seen
	Degraded     bool
	DegradedTime time.Duration

	Owed    int    // counters and settlements that the store has yet to be told of
	GivenUp uint64 // the cost that it never will be
}

// Status does no I/O.
func (l *Ledger) Status() Status {
	s := l.shared
	if s == nil {
		return Status{Instances: l.config.Instances}
	}
	now := s.lock()
	defer s.unlock()
	return Status{
		Shared: true, Instances: int(s.fleet.instances.Load()),
		Degraded: s.health.degraded.Load(), DegradedTime: s.health.degradedTime(now),
		Owed: s.book.owing + len(s.paying) + len(s.settlements), GivenUp: s.losses.amount,
	}
}

// Report describes the store, together with the memory that this instance uses
// beside a shared one. It may ask the store's servers, for up to a second.
func (l *Ledger) Report(ctx context.Context) (report store.Report) {
	s := l.shared
	if s == nil {
		return l.memory.Report(ctx)
	}
	if reporter, ok := s.store.(store.Reporter); ok {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		report = reporter.Report(ctx)
	}
	local := s.local.Report(ctx)
	s.lock()
	defer s.unlock()
	report.Keys += local.Keys + int64(s.book.entries)
	report.Bytes += local.Bytes + s.book.bytes
	report.MaxBytes += s.book.maxBytes
	report.Evictions += local.Evictions + s.book.evictions
	return report
}

// Ping makes a real charge in the store, under a name that no rule may have.
func (l *Ledger) Ping(ctx context.Context, rule string) error {
	return l.administer(ctx, func(ctx context.Context, s store.Store) error {
		if remote, ok := s.(store.Remote); ok {
			return remote.Ping(ctx)
		}
		probe := []store.Charge{{Rule: rule, Limit: store.SlidingWindow(1_000_000, time.Second), Cost: 1}}
		if err := s.Apply(ctx, store.Take, probe); err != nil {
			return err
		}
		return probe[0].Err
	})
}

// adminTimeout bounds the calls to the store that no request waits for.
const adminTimeout = 5 * time.Second

// administer makes such a call.
func (l *Ledger) administer(ctx context.Context, call func(context.Context, store.Store) error) error {
	if l.shared == nil {
		return call(ctx, l.memory)
	}
	if l.shared.closed.Load() {
		return errClosed
	}
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	return call(ctx, l.shared.store)
}
