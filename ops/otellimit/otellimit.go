// Package otellimit reports a limiter to OpenTelemetry.
//
//	stop, err := otellimit.Register(lim, otel.GetMeterProvider())
//
// Its metrics are those of package promlimit, under the same names, and are read
// when they are collected. A refusal, and a decision made without the shared store,
// become events on the request's span. No attribute holds a secret key whole.
package otellimit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/weir/weir/core"
	"github.com/weir/weir/ops/internal/metrics"
)

const scope = "github.com/weir/weir/ops/otellimit"

// Register reports lim until stop is called, including rules that are declared later.
// attrs are added to every metric and event, and tell several limiters apart.
//
// Events need only a span in the request's context. For events alone, pass a no-op provider.
func Register(lim *core.Limiter, provider metric.MeterProvider, attrs ...attribute.KeyValue) (stop func() error, err error) {
	if lim == nil || provider == nil {
		return nil, errors.New("weir: otellimit.Register needs a limiter and a provider, such as otel.GetMeterProvider()")
	}
	e := &exporter{lim: lim, attrs: slices.Clip(slices.Clone(attrs)), instruments: map[string]metric.Float64Observable{}}
	registration, err := e.register(provider.Meter(scope))
	if err != nil {
		return nil, fmt.Errorf("weir: otellimit: %w", err)
	}
	stopEvents := e.addEvents()
	return func() error {
		stopEvents()
		return registration.Unregister()
	}, nil
}

type exporter struct {
	lim         *core.Limiter
	attrs       []attribute.KeyValue
	instruments map[string]metric.Float64Observable
}

func (e *exporter) register(meter metric.Meter) (metric.Registration, error) {
	var all []metric.Observable
	for _, m := range metrics.All {
		for _, name := range namesOf(m) {
			instrument, err := newInstrument(meter, m, name)
			if err != nil {
				return nil, err
			}
			e.instruments[name], all = instrument, append(all, instrument)
		}
	}
	return meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		metrics.Read(ctx, e.lim, func(s metrics.Sample) { e.observe(o, s) })
		return nil
	}, all...)
}

// namesOf spells a histogram out as Prometheus does, since OpenTelemetry has none that can be observed.
func namesOf(m *metrics.Metric) []string {
	if m.Kind == metrics.Histogram {
		return []string{m.Name + "_bucket", m.Name + "_sum", m.Name + "_count"}
	}
	return []string{m.Name}
}

func newInstrument(meter metric.Meter, m *metrics.Metric, name string) (metric.Float64Observable, error) {
	help := metric.WithDescription(m.Help)
	switch m.Kind {
	case metrics.Counter:
		return meter.Float64ObservableCounter(name, help)
	case metrics.Histogram: // on its way to Prometheus, a counter's name would gain "_total"
		return meter.Float64ObservableUpDownCounter(name, help)
	default:
		return meter.Float64ObservableGauge(name, help)
	}
}

func (e *exporter) observe(o metric.Observer, s metrics.Sample) {
	put := func(suffix string, value float64, attrs ...attribute.KeyValue) {
		for i, label := range s.Labels {
			attrs = append(attrs, attribute.String(label, s.Values[i]))
		}
		o.ObserveFloat64(e.instruments[s.Name+suffix], value, metric.WithAttributes(slices.Concat(e.attrs, attrs)...))
	}
	if s.Kind != metrics.Histogram {
		put("", s.Value)
		return
	}
	h := s.Histogram
	for i, bound := range h.Bounds {
		put("_bucket", float64(h.Counts[i]), attribute.String("le", strconv.FormatFloat(bound, 'g', -1, 64)))
	}
	put("_bucket", float64(h.Count), attribute.String("le", "+Inf"))
	put("_sum", h.Sum)
	put("_count", float64(h.Count))
}
