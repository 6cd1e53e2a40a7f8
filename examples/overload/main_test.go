package main

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestBothRunsAreReported(t *testing.T) {
	var out strings.Builder
	if err := compare(&out, 300*time.Millisecond); err != nil {
		t.Fatal(err)
	}
	for _, row := range []string{`no rule +/checkout +[1-9]`, `no rule +/browse +[1-9]`, `overload.Rule +/checkout +[1-9]`, `overload.Rule +/browse +[1-9]`} {
		if !regexp.MustCompile(row).MatchString(out.String()) {
			t.Errorf("no row matches %q in\n%s", row, &out)
		}
	}
}

func TestSummaryLeavesOutRefusalsAndKeepsTimeouts(t *testing.T) {
	results := slices.Concat(
		slices.Repeat([]result{{status: http.StatusServiceUnavailable, took: time.Millisecond}}, 400),
		slices.Repeat([]result{{status: http.StatusOK, took: 7 * time.Millisecond}}, 98),
		slices.Repeat([]result{{took: patience}}, 2))
	if got, want := summary(results, 2*time.Second), "49\t200\t1\t7ms\tover 3s"; got != want {
		t.Errorf("summary = %q, want %q", got, want)
	}
}
