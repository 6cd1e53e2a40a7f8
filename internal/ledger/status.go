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
}

// Status does no I/O.
func (l *Ledger) Status() Status {
	s := Status{Instances: int(l.instances.Load())}
	if l.shared != nil {
		s.Shared, s.Degraded, s.DegradedTime = true, l.shared.degraded.Load(), l.shared.degradedTime()
	}
	return s
}

// Report describes the store, together with the memory that this instance uses
// beside a shared one. It may ask the store's servers, for up to a second.
func (l *Ledger) Report(ctx context.Context) store.Report {
	local := l.local.Report(ctx)
	reporter, ok := l.store.(store.Reporter)
	if !ok || l.shared == nil {
		return local
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	report := reporter.Report(ctx)
	report.Keys += local.Keys
	report.Bytes += local.Bytes
	report.MaxBytes += local.MaxBytes
	report.Evictions += local.Evictions
	return report
}

// Ping makes a real charge in the store, under a name that no rule may have.
func (l *Ledger) Ping(ctx context.Context, rule string) error {
	return l.administer(ctx, func(ctx context.Context) error {
		if remote, ok := l.store.(store.Remote); ok {
			return remote.Ping(ctx)
		}
		probe := []store.Charge{{Rule: rule, Limit: store.SlidingWindow(1_000_000, time.Second), Cost: 1}}
		if err := l.store.Apply(ctx, store.Take, probe); err != nil {
			return err
		}
		return probe[0].Err
	})
}
