package otellimit

import (
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/internal/watch"
)

func (e *exporter) addEvents() (stop func()) {
	stopRefused, stopDegraded := e.lim.OnRefusal(e.refused), sibling.Of(e.lim).Hooks().Degraded.Add(e.degraded)
	return func() {
		stopRefused()
		stopDegraded()
	}
}

func (e *exporter) refused(r core.Refusal) {
	if span := trace.SpanFromContext(r.Context); span.IsRecording() {
		span.AddEvent("weir.refused", trace.WithAttributes(append(e.attrs,
			attribute.String("weir.rule", r.Rule),
			attribute.String("weir.key", r.Key.String()),
			attribute.String("weir.reason", r.Reason.String()),
			attribute.Float64("weir.retry_after_seconds", r.RetryAfter.Seconds()),
			attribute.Bool("weir.dry_run", r.DryRun))...))
	}
}

func (e *exporter) degraded(d watch.Degraded) {
	if span := trace.SpanFromContext(d.Context); span.IsRecording() {
		span.AddEvent("weir.degraded", trace.WithAttributes(append(e.attrs,
			attribute.String("weir.rule", d.Rule),
			attribute.Bool("weir.allowed", d.Allowed))...))
	}
}
