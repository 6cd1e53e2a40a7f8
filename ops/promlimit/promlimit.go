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
	"github.com/weir/weir/ops/internal/metrics"
)

// A Collector is a [prometheus.Collector] for one limiter. To register several,
// give each a label with [prometheus.WrapRegistererWith].
type Collector struct{ lim *core.Limiter }

// New returns a collector for lim's rules, including those that are declared later.
func New(lim *core.Limiter) *Collector { return &Collector{lim} }

var descs = func() map[*metrics.Metric]*prometheus.Desc {
	all := map[*metrics.Metric]*prometheus.Desc{}
	for _, m := range metrics.All {
		all[m] = prometheus.NewDesc(m.Name, m.Help, m.Labels, nil)
	}
	return all
}()

// Describe implements [prometheus.Collector].
func (*Collector) Describe(ch chan<- *prometheus.Desc) {
	for _, desc := range descs {
		ch <- desc
	}
}

// Collect implements [prometheus.Collector]. It waits for the store's servers
// for up to a second, and reports those that have not answered as down.
func (c *Collector) Collect(ch chan<- prometheus.Metric) {
	metrics.Read(context.Background(), c.lim, func(s metrics.Sample) { ch <- convert(s) })
}

func convert(s metrics.Sample) prometheus.Metric {
	switch desc, h := descs[s.Metric], s.Histogram; s.Kind {
	case metrics.Counter:
		return prometheus.MustNewConstMetric(desc, prometheus.CounterValue, s.Value, s.Values...)
	case metrics.Gauge:
		return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, s.Value, s.Values...)
	default:
		buckets := make(map[float64]uint64, len(h.Bounds))
		for i, bound := range h.Bounds {
			buckets[bound] = h.Counts[i]
		}
		return prometheus.MustNewConstHistogram(desc, h.Count, h.Sum, buckets, s.Values...)
	}
}
