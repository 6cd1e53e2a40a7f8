package otellimit_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/ops/otellimit"
	"github.com/weir/weir/ops/promlimit"
	"github.com/weir/weir/store/redisstore"
)

const secret = "sk_live_4f9a8b7c6d5e"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func onRedis(t *testing.T, server *redistest.Server) (*core.Limiter, *core.Policy) {
	lim := core.New(core.WithStore(redisstore.New(server.Client(), "shop")), core.WithLogger(slog.New(slog.DiscardHandler)), core.WithTimeout(2*time.Second))
	t.Cleanup(func() { lim.Close() })
	return lim, lim.Policy(core.By("api", keyfunc.Given(), core.PerHour(1)))
}

// collect names each series as Prometheus writes it.
func collect(t *testing.T, reader sdkmetric.Reader) map[string]float64 {
	var data metricdata.ResourceMetrics
	check(t, reader.Collect(t.Context(), &data))
	values := map[string]float64{}
	for _, scope := range data.ScopeMetrics {
		for _, m := range scope.Metrics {
			sum, _ := m.Data.(metricdata.Sum[float64])
			gauge, _ := m.Data.(metricdata.Gauge[float64])
			if sum.IsMonotonic != strings.HasSuffix(m.Name, "_total") {
				t.Errorf("%s: monotonic is %t", m.Name, sum.IsMonotonic)
			}
			for _, point := range append(sum.DataPoints, gauge.DataPoints...) {
				var labels []string
				for _, kv := range point.Attributes.ToSlice() {
					labels = append(labels, fmt.Sprintf("%s=%q", kv.Key, kv.Value.AsString()))
				}
				values[strings.TrimSuffix(m.Name+"{"+strings.Join(labels, ",")+"}", "{}")] = point.Value
			}
		}
	}
	return values
}

func scrape(t *testing.T, lim *core.Limiter) map[string]float64 {
	registry, w := prometheus.NewRegistry(), httptest.NewRecorder()
	registry.MustRegister(promlimit.New(lim))
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	values := map[string]float64{}
	for _, line := range regexp.MustCompile(`(?m)^(weir.*) (\S+)$`).FindAllStringSubmatch(w.Body.String(), -1) {
		value, err := strconv.ParseFloat(line[2], 64)
		check(t, err)
		values[line[1]] = value
	}
	return values
}

func TestTheMetricsAreThoseOfPromlimit(t *testing.T) {
	lim, policy := onRedis(t, redistest.Start(t, "--maxmemory", "64mb"))
	reader := sdkmetric.NewManualReader()
	stop, err := otellimit.Register(lim, sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)))
	check(t, err)
	for range 3 {
		_, err := policy.Allow(t.Context(), secret)
		check(t, err)
	}
	got, want := collect(t, reader), scrape(t, lim)
	if a, b := slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)); !slices.Equal(a, b) {
		t.Errorf("OpenTelemetry has %q\nPrometheus has %q", a, b)
	}
	for series, value := range want {
		if got[series] != value && !strings.HasPrefix(series, "weir_redis_memory_bytes") { // that one moves by itself
			t.Errorf("%s is %v, and %v in Prometheus", series, got[series], value)
		}
	}
	if got[`weir_decisions_total{result="refused",rule="api"}`] != 2 || got[`weir_store_batch_size_count`] == 0 {
		t.Errorf("want two refusals and a call to the store in %v", got)
	}
	if check(t, stop()); len(collect(t, reader)) > 0 {
		t.Error("metrics are still reported after stop")
	}
}

func TestEventsThroughAnOutage(t *testing.T) {
	server := redistest.Start(t)
	lim, policy := onRedis(t, server)
	reader := sdkmetric.NewManualReader()
	stop, err := otellimit.Register(lim, sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)), attribute.String("limiter", "shop"))
	check(t, err)
	want := func(key string, want ...string) {
		t.Helper()
		ctx, span := sdktrace.NewTracerProvider().Tracer("shop").Start(context.Background(), "request")
		_, err := policy.Allow(ctx, key)
		check(t, err)
		var got []string
		for _, event := range span.(sdktrace.ReadOnlySpan).Events() {
			text := event.Name
			for _, kv := range event.Attributes {
				value := kv.Value.AsInterface()
				if seconds, ok := value.(float64); ok {
					value = seconds > 3000
				}
				text += fmt.Sprint(" ", kv.Key, "=", value)
			}
			got = append(got, text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got events %q, want %q", got, want)
		}
	}
	refused := "weir.refused limiter=shop weir.rule=api weir.key=" + keytext.Shorten(secret) + " weir.reason=exceeded weir.retry_after_seconds=true weir.dry_run=false"
	want(secret)
	want(secret, refused)
	server.Kill()
	want("other", "weir.degraded limiter=shop weir.rule=api weir.allowed=true")
	want(secret, "weir.degraded limiter=shop weir.rule=api weir.allowed=false", refused)
	if got := collect(t, reader); got[`weir_store_owed{limiter="shop"}`] == 0 || got[`weir_degraded{limiter="shop"}`] != 1 {
		t.Errorf("want something owed, and degraded, in %v", got)
	}
	check(t, stop())
	want(secret)
}

func TestRegisterNeedsAProvider(t *testing.T) {
	if _, err := otellimit.Register(core.New(), nil); err == nil || !strings.Contains(err.Error(), "otel.GetMeterProvider()") {
		t.Errorf("got %v, want an error that names the fix", err)
	}
}
