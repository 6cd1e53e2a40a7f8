package main

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	serveIfAsked()
	m.Run()
}

func TestEveryScenarioRuns(t *testing.T) {
	var out strings.Builder
	if err := run(strings.Fields("-calm 50ms -surge 200ms -after 50ms -query 5ms -pool 2 -trace -rows other|cost"), &out); err != nil {
		t.Fatal(err)
	}
	if text := out.String(); strings.Count(text, "| target | weir | failsafe-go | aegis |") != 4 || !strings.Contains(text, "Cost to a request") {
		t.Errorf("want four tables, got\n%s", text)
	}
}

func TestScore(t *testing.T) {
	const s, ms, ok, shed = time.Second, time.Millisecond, http.StatusOK, http.StatusServiceUnavailable
	results := slices.Concat(
		[]result{{due: -s, status: shed}, {due: -s, status: ok}},
		slices.Repeat([]result{{due: s, took: 90 * ms, status: ok}}, 10),
		slices.Repeat([]result{{due: 3 * s, took: 7 * ms, status: ok, top: true}}, 90),
		slices.Repeat([]result{{due: 4 * s, took: s, status: shed, top: true}}, 10),
		[]result{{due: 22 * s, took: patience}, {due: 23 * s, status: ok}})
	got := (&scenario{options: &options{surge: 20 * s}, capacity: 10}).score(weir, results)
	if want := (score{weir, 0.5, 0.9, 7 * ms, 90 * ms, 2 * s, 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
