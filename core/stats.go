package core

import (
	"context"
	"slices"
	"time"

	"github.com/weir/weir/internal/choice"
	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/store"
)

// Stats is this instance's view of a limiter. Counts run from its start.
type Stats struct {
	Rules []RuleStats // in the order that they were declared

	Shared       bool // the store is not this process's memory
	Instances    int  // in the fleet, as last seen
	Degraded     bool
	DegradedTime time.Duration

	// Owed is how many counters and settlements the store has yet to be told of,
	// after an outage. GivenUp is the cost that it never will be.
	Owed    int
	GivenUp uint64

	ReloadFailures uint64
}

// RuleStats describes one rule: its settings in force, without overrides, and its counts.
type RuleStats struct {
	Name    string
	Keyed   bool
	Limits  []Limit
	Plans   map[string][]Limit
	Keys    int // how many have limits of their own in the Config
	Ban     time.Duration
	Scope   Scope
	Failure Failure
	Scale   float64 // by which package overload has multiplied its limits

	Hidden, DryRun, HasBreaker bool

	Load *Load // nil unless it is an overload rule

	Allowed    uint64
	Refused    uint64 // requests whose decision names this rule
	DryRefused uint64 // requests that the rule would have refused, but for DryRun
	Failed     uint64 // requests that it failed closed
	Degraded   uint64 // of Allowed, Refused and DryRefused, those decided without the store
}

// Load is the state of an overload rule.
type Load struct {
	// Limit is how many requests may run at once. It is 0 while the service is healthy,
	// and in a dry run. Streams and other long requests are in InFlight, but do not count against it.
	Limit, InFlight int

	Waiting  int  // requests that are held over the limit
	Shedding bool // the overload has lasted, and some requests are refused at once

	// Shed counts the requests that were shed, or would have been but for DryRun, by
	// priority. It lists 0 and at most 15 others; a further one is counted with the nearest below it.
	Shed map[int]uint64
}

// Stats returns the limiter's rules and counts. It does no I/O.
func (l *Limiter) Stats() Stats {
	s := l.ledger.Status()
	stats := Stats{
		Shared: s.Shared, Instances: s.Instances, Degraded: s.Degraded, DegradedTime: s.DegradedTime,
		Owed: s.Owed, GivenUp: s.GivenUp, ReloadFailures: l.reloadFailures.Load(),
	}
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, r := range slices.Concat(l.policies...) {
		stats.Rules = append(stats.Rules, r.stats())
	}
	return stats
}

func (r *rule) stats() RuleStats {
	s := r.settings.Load()
	stats := RuleStats{
		Name: r.Name, Keyed: r.Key != nil, Limits: slices.Clone(s.Limits), Plans: choice.ClonePlans(s.Plans), Keys: len(s.Keys),
		Ban: s.Ban, Scope: r.scope, Failure: r.failure, Scale: s.Scale,
		Hidden: r.Hidden, DryRun: s.DryRun, HasBreaker: r.Breaker != nil,
	}
	if shedder, ok := r.guard.(guard.Shedder); ok {
		stats.Load = new(Load(shedder.Load()))
	}
	if r.meter != nil {
		stats.Allowed, stats.Refused = r.meter.Counts()
	}
	for i := range r.tallies {
		t := &r.tallies[i]
		stats.Allowed += t.allowed.Load()
		stats.Refused += t.refused.Load()
		stats.DryRefused += t.dryRefused.Load()
		stats.Failed += t.failed.Load()
		stats.Degraded += t.degraded.Load()
	}
	return stats
}

// StoreReport describes the store, together with the memory that this instance
// uses beside a shared one. It may ask the store's servers, for up to a second.
func (l *Limiter) StoreReport(ctx context.Context) store.Report {
	return l.ledger.Report(ctx)
}
