package promlimit_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/ops/overload"
)

func TestAlertRules(t *testing.T) {
	promtool, err := exec.LookPath("promtool")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("promtool is not on PATH; scripts/test installs it")
	} else if err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"check", "rules", "alerts.yml"}, {"test", "rules", "alerts_test.yml"}} {
		if out, err := exec.CommandContext(t.Context(), promtool, args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, out)
		}
	}
}

func TestRulesAndDocsNameWhatIsExported(t *testing.T) {
	lim, _ := onRedis(t, redistest.Start(t, "--maxmemory", "64mb"))
	lim.Policy(overload.Rule("shedder"))
	exported := scrape(t, lim)
	name := regexp.MustCompile(`weir_\w+`)

	for _, selector := range regexp.MustCompile(`(weir_\w+)(?:\{(.*?)\})?`).FindAllStringSubmatch(read(t, "alerts.yml"), -1) {
		found := false
		for series := range exported {
			found = found || name.FindString(series) == selector[1] && strings.Contains(series, selector[2])
		}
		if !found {
			t.Errorf("alerts.yml selects %s, which is not exported", selector[0])
		}
	}

	var metrics []string
	for series := range exported {
		metrics = append(metrics, regexp.MustCompile(`_(bucket|sum|count)$`).ReplaceAllString(name.FindString(series), ""))
	}
	documented := name.FindAllString(read(t, "../../docs/monitoring.md"), -1)
	slices.Sort(metrics)
	slices.Sort(documented)
	if metrics, documented = slices.Compact(metrics), slices.Compact(documented); !slices.Equal(metrics, documented) {
		t.Errorf("exported:   %v\ndocumented: %v", metrics, documented)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
