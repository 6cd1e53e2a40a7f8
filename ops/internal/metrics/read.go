package metrics

import (
	"context"
	"strconv"

	"github.com/weir/weir/core"
	"github.com/weir/weir/store"
)

// A Sample is one series of a metric, at present.
type Sample struct {
	*Metric
	Values    []string // of the labels
	Value     float64
	Histogram store.Histogram // in place of Value
}

// Read passes each sample of a limiter to emit. It waits for the store's servers
// for up to a second, and reports those that have not answered as down.
func Read(ctx context.Context, lim *core.Limiter, emit func(Sample)) {
	out := sink(emit)
	stats, report := lim.Stats(), lim.StoreReport(ctx)
	for _, rule := range stats.Rules {
		out.rule(rule)
	}
	out.put(reloadFailures, float64(stats.ReloadFailures))
	out.put(degraded, oneIf(stats.Degraded))
	out.put(degradedSeconds, stats.DegradedTime.Seconds())

	out.put(memoryKeys, float64(report.Keys))
	out.put(memoryBytes, float64(report.Bytes))
	out.put(memoryMaxBytes, float64(report.MaxBytes))
	out.put(memoryEvictions, float64(report.Evictions))

	if stats.Shared {
		out.put(instances, float64(stats.Instances))
		out.put(owed, float64(stats.Owed))
		out.put(givenUp, float64(stats.GivenUp))
		out.histogram(storeLatency, report.Latency)
		out.histogram(storeBatchSize, report.BatchSize)
		out.put(storeErrors, float64(report.Errors))
		out.put(storeQueueDepth, float64(report.QueueDepth))
		out.servers(report.Servers)
	}
}

type sink func(Sample)

func (s sink) put(m *Metric, value float64, labels ...string) {
	s(Sample{Metric: m, Values: labels, Value: value})
}

func (s sink) histogram(m *Metric, h store.Histogram) {
	if len(h.Bounds) > 0 {
		s(Sample{Metric: m, Histogram: h})
	}
}

func (s sink) rule(r core.RuleStats) {
	s.put(decisions, float64(r.Allowed), r.Name, "allowed")
	s.put(decisions, float64(r.Refused), r.Name, "refused")
	s.put(decisions, float64(r.DryRefused), r.Name, "dry_refused")
	s.put(decisions, float64(r.Failed), r.Name, "failed")
	s.put(degradedDecisions, float64(r.Degraded), r.Name)
	if r.Scope == core.Instance {
		s.put(ruleScale, r.Scale, r.Name)
	}
	if load := r.Load; load != nil {
		s.put(overloadLimit, float64(load.Limit), r.Name)
		s.put(overloadInFlight, float64(load.InFlight), r.Name)
		s.put(overloadWaiting, float64(load.Waiting), r.Name)
		if _, ok := load.Shed[0]; !ok { // so that the first overload shows as a rise
			s.put(overloadShed, 0, r.Name, "0")
		}
		for priority, n := range load.Shed {
			s.put(overloadShed, float64(n), r.Name, strconv.Itoa(priority))
		}
	}
}

func (s sink) servers(servers []store.Server) {
	seen := map[string]bool{} // two shards of a Ring may be one server, and a repeated series fails the whole scrape
	for _, server := range servers {
		if seen[server.Addr] {
			continue
		}
		seen[server.Addr] = true
		s.put(redisUp, oneIf(server.Up), server.Addr)
		if !server.HasMemory {
			continue
		}
		s.put(redisBytes, float64(server.Bytes), server.Addr)
		s.put(redisEvictions, float64(server.Evictions), server.Addr)
		if server.MaxBytes > 0 {
			s.put(redisMaxBytes, float64(server.MaxBytes), server.Addr)
		}
	}
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
