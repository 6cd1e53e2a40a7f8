package main

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/internal/redistest"
)

func bench(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	if err := run(append([]string{"-quick", "-rounds=1", "-time=5ms"}, args...), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// A measurement checks its own outcomes, so a run without an error has had them right.
func TestEveryRowRuns(t *testing.T) {
	for _, set := range []struct{ name, flag string }{{"standard", "-peers"}, {"wide", "-wide"}, {"wrk", "-wrk"}} {
		t.Run(set.name, func(t *testing.T) {
			redistest.Require(t)
			if _, err := exec.LookPath("wrk"); err != nil && set.name == "wrk" && os.Getenv("CI") == "" {
				t.Skip("wrk is not on PATH")
			}
			table := bench(t, set.flag)
			for name := range strings.Lines(bench(t, set.flag, "-list")) {
				if !strings.Contains(table, "\n| "+strings.TrimSpace(name)) {
					t.Errorf("the table has no row %q", name)
				}
			}
			if strings.Contains(table, "NaN") || strings.Contains(table, "Inf") {
				t.Errorf("a figure is not a number:\n%s", table)
			}
		})
	}
}

func TestRedisRowsIncludeThoseUnderWrk(t *testing.T) {
	list := bench(t, "-redis", "-list")
	for name, want := range map[string]bool{"Redis, one caller": true, "Reserves, keys seen once": true, "wrk, Redis": true, "wrk, Memory": false} {
		if strings.Contains(list, name+"\n") != want {
			t.Errorf("%q listed: want %v in\n%s", name, want, list)
		}
	}
}

func TestChartHasABarForEachRatio(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chart.svg")
	table := bench(t, "-rows=^allow, 1 key$|^flood", "-peers", "-svg="+path)
	if !strings.Contains(table, "tollbooth") {
		t.Errorf("-peers left out the slowest peer:\n%s", table)
	}
	svg, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var chart struct {
		Bars []struct {
			Texts []string `xml:"text"`
		} `xml:"g"`
	}
	if err := xml.Unmarshal(svg, &chart); err != nil {
		t.Fatal(err)
	}
	if len(chart.Bars) != 1 || chart.Bars[0].Texts[0] != "Allow, 1 key" {
		t.Errorf("bars = %v, want one for the row that has peers", chart.Bars)
	}
}

func TestProfileRunsNoPeer(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cpu.prof")
	table := bench(t, "-rows=in gin", "-peers", "-cpuprofile="+path)
	if strings.Contains(table, "httprate") || strings.Contains(table, "**no**") {
		t.Errorf("a peer ran, or a ratio was judged without one:\n%s", table)
	}
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		t.Errorf("no profile was written: %v", err)
	}
}

func TestBesideAnEarlierCommit(t *testing.T) {
	if err := exec.Command("git", "rev-parse", "HEAD").Run(); err != nil && os.Getenv("CI") == "" {
		t.Skip("this is not a git checkout")
	}
	table := bench(t, "-wide", "-rows=^memory, breaker$", "-beside=HEAD")
	if !regexp.MustCompile(`\| Memory, Breaker: beside HEAD \| [\d.]+ .s \| weir at HEAD \| [\d.]+ .s \| [\d.]+×`).MatchString(table) {
		t.Errorf("no line compares the two:\n%s", table)
	}
}

func TestMistakes(t *testing.T) {
	for arg, want := range map[string]string{
		"-rows=(":                "-rows",
		"-rows=nothing":          "no row matches",
		"-rounds=0":              "must be positive",
		"-beside=no-such-commit": "git",
		"gin":                    "unexpected argument",
	} {
		if err := run([]string{arg}, new(strings.Builder)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", arg, err, want)
		}
	}
}
