// Package promlimit exports a limiter's counts and its store's health to Prometheus.
//
//	prometheus.MustRegister(promlimit.New(lim))
//
// Everything is read at scrape time, so requests pay nothing for it. No label
// holds a key or a path. The file alerts.yml in this directory has alert rules.
package promlimit

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/core"
	"github.com/weir/weir/store"
)

// A Collector is a [prometheus.Collector] for one limiter. To register several,
// give each a label with [prometheus.WrapRegistererWith].
type Collector struct{ lim *core.Limiter }

// New returns a collector for lim's rules, including those that are declared later.
func New(lim *core.Limiter) *Collector { return &Collector{lim} }

// Describe implements [prometheus.Collector].
func (*Collector) Describe(ch chan<- *prometheus.Desc) {
	for _, desc := range descs {
		ch <- desc
	}
}

// Collect implements [prometheus.Collector]. It waits for the store's servers
// for up to a second, and reports those that have not answered as down.
func (c *Collector) Collect(ch chan<- prometheus.Metric) {
	out := scrape(ch)
	stats, report := c.lim.Stats(), c.lim.StoreReport(context.Background())
	for _, rule := range stats.Rules {
		out.rule(rule)
	}
	out.counter(reloadFailures, stats.ReloadFailures)
	out.gauge(degraded, oneIf(stats.Degraded))
	out.value(degradedSeconds, prometheus.CounterValue, stats.DegradedTime.Seconds())

	out.gauge(memoryKeys, float64(report.Keys))
	out.gauge(memoryBytes, float64(report.Bytes))
	out.gauge(memoryMaxBytes, float64(report.MaxBytes))
	out.counter(memoryEvictions, report.Evictions)

	if stats.Shared {
		out.gauge(instances, float64(stats.Instances))
		out.gauge(owed, float64(stats.Owed))
		out.counter(givenUp, stats.GivenUp)
		out.histogram(storeLatency, report.Latency)
		out.histogram(storeBatchSize, report.BatchSize)
		out.counter(storeErrors, report.Errors)
		out.gauge(storeQueueDepth, float64(report.QueueDepth))
		out.servers(report.Servers)
	}
}

type scrape chan<- prometheus.Metric

func (s scrape) rule(r core.RuleStats) {
	s.counter(decisions, r.Allowed, r.Name, "allowed")
	s.counter(decisions, r.Refused, r.Name, "refused")
	s.counter(decisions, r.DryRefused, r.Name, "dry_refused")
	s.counter(decisions, r.Failed, r.Name, "failed")
	s.counter(degradedDecisions, r.Degraded, r.Name)
	if r.Scope == core.Instance {
		s.gauge(ruleScale, r.Scale, r.Name)
	}
}

func (s scrape) servers(servers []store.Server) {
	seen := map[string]bool{} // two shards of a Ring may be one server, and a repeated series fails the whole scrape
	for _, server := range servers {
		if seen[server.Addr] {
			continue
		}
		seen[server.Addr] = true
		s.gauge(redisUp, oneIf(server.Up), server.Addr)
		if !server.HasMemory {
			continue
		}
		s.gauge(redisBytes, float64(server.Bytes), server.Addr)
		s.counter(redisEvictions, server.Evictions, server.Addr)
		if server.MaxBytes > 0 {
			s.gauge(redisMaxBytes, float64(server.MaxBytes), server.Addr)
		}
	}
}

func (s scrape) counter(desc *prometheus.Desc, n uint64, labels ...string) {
	s.value(desc, prometheus.CounterValue, float64(n), labels...)
}

func (s scrape) gauge(desc *prometheus.Desc, v float64, labels ...string) {
	s.value(desc, prometheus.GaugeValue, v, labels...)
}

func (s scrape) value(desc *prometheus.Desc, kind prometheus.ValueType, v float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(desc, kind, v, labels...)
}

func (s scrape) histogram(desc *prometheus.Desc, h store.Histogram) {
	if len(h.Bounds) == 0 {
		return
	}
	buckets := make(map[float64]uint64, len(h.Bounds))
	for i, bound := range h.Bounds {
		buckets[bound] = h.Counts[i]
	}
	s <- prometheus.MustNewConstHistogram(desc, h.Count, h.Sum, buckets)
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
