package promlimit_test

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/ops/promlimit"
)

const secret = "sk_live_4f9a8b7c6d5e"

var quiet = core.WithLogger(slog.New(slog.DiscardHandler))

// scrape returns each series' value, having checked that the page is consistent,
// passes the linter and shows no key.
func scrape(t *testing.T, lim *core.Limiter) map[string]float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(promlimit.New(lim))
	w := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	page := w.Body.String()
	problems, err := promlint.New(w.Body).Lint()
	if w.Code != http.StatusOK || err != nil || len(problems) > 0 || strings.Contains(page, secret[:4]) {
		t.Fatalf("status %d, error %v, problems %v in\n%s", w.Code, err, problems, page)
	}
	values := map[string]float64{}
	for line := range strings.Lines(page) {
		if cut := strings.LastIndex(line, " "); !strings.HasPrefix(line, "#") {
			if values[line[:cut]], err = strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64); err != nil {
				t.Fatal(err)
			}
		}
	}
	return values
}

func expect(t *testing.T, got, want map[string]float64, positive ...string) {
	t.Helper()
	for series, value := range want {
		if v, ok := got[series]; !ok || v != value {
			t.Errorf("%s = %v (exported: %v), want %v", series, v, ok, value)
		}
	}
	for _, series := range positive {
		if got[series] <= 0 {
			t.Errorf("%s = %v, want more than 0", series, got[series])
		}
	}
}

func TestInMemory(t *testing.T) {
	lim := core.New(quiet)
	policy := lim.Policy(
		core.By("api", keyfunc.Given(), core.PerHour(3)),
		core.Rule{Name: "trial", Limits: []core.Limit{core.PerHour(1)}, DryRun: true},
		core.Rule{Name: `a "b" \ é`, Limits: []core.Limit{core.PerHour(100)}, Scope: core.Instance},
	)
	policy.Except(func(keyfunc.Request) bool { return false }) // the same rules, not further ones
	for range 3 {
		if _, err := policy.Allow(t.Context(), secret); err != nil {
			t.Fatal(err)
		}
	}
	expect(t, scrape(t, lim), map[string]float64{`weir_decisions_total{result="dry_refused",rule="trial"}`: 2})

	if _, err := policy.Allow(t.Context(), secret); err != nil {
		t.Fatal(err)
	}
	if err := sibling.Of(lim).Scale(`a "b" \ é`, 0.5); err != nil {
		t.Fatal(err)
	}
	sibling.Of(lim).ReloadFailed(errors.New("no such file"))
	got := scrape(t, lim)
	expect(t, got, map[string]float64{
		`weir_decisions_total{result="allowed",rule="api"}`: 3,
		`weir_decisions_total{result="refused",rule="api"}`: 1,
		`weir_decisions_total{result="failed",rule="api"}`:  0,
		`weir_rule_scale_ratio{rule="a \"b\" \\ é"}`:        0.5,
		"weir_reload_failures_total":                        1,
		"weir_degraded":                                     0,
		"weir_memory_keys":                                  3,
		"weir_memory_max_bytes":                             128 << 20,
		"weir_memory_evictions_total":                       0,
	}, "weir_memory_bytes")
	for series := range got {
		if strings.HasPrefix(series, "weir_store") || strings.HasPrefix(series, "weir_redis") {
			t.Errorf("%s is exported without a shared store", series)
		}
	}
}

func TestSeveralLimitersInOneRegistry(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	for _, name := range []string{"public", "admin"} {
		prometheus.WrapRegistererWith(prometheus.Labels{"limiter": name}, registry).MustRegister(promlimit.New(core.New()))
	}
	families, err := registry.Gather()
	if err != nil || len(families) == 0 || len(families[0].GetMetric()) != 2 {
		t.Errorf("gathered %v, %v; want two series of each metric", families, err)
	}
}
