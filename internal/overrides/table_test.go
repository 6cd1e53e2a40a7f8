package overrides_test

import (
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/overrides"
	"github.com/weir/weir/store"
)

func record(t *testing.T, e *overrides.Entry, key string, count int) store.Record {
	t.Helper()
	if e.Rule, e.Limits = "a/b", []store.Limit{store.Concurrent(count)}; key != "" {
		e.SetKey(key, "label")
	}
	return e.Record()
}

func countOf(e *overrides.Entry) int {
	if e == nil {
		return -1
	}
	return e.Limits[0].Count()
}

func TestOverridesBeginAndEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var changes atomic.Int32
		table := overrides.NewTable(slog.New(slog.DiscardHandler), func() { changes.Add(1) })
		set := table.Declare("a/b", func([]store.Limit) error { return nil })
		want := func(counts [4]int, live int) {
			t.Helper()
			got := [...]int{countOf(set.ForKey("secret")), countOf(set.ForKey("other")), countOf(set.ForPlan("pro")), countOf(set.ForPlan("free"))}
			if got != counts || len(table.Live()) != live {
				t.Errorf("got %v of %d overrides, want %v of %d", got, len(table.Live()), counts, live)
			}
		}
		forKey := record(t, &overrides.Entry{}, "secret", 1)
		table.Apply(forKey)
		table.Apply(record(t, &overrides.Entry{Plan: "pro", Expires: time.Now().Add(time.Minute)}, "", 2))
		table.Apply(record(t, &overrides.Entry{}, "", 3))
		want([...]int{1, -1, 2, 3}, 3)

		table.Apply(store.Record{ID: forKey.ID})
		time.Sleep(time.Hour)
		want([...]int{-1, -1, 3, 3}, 1)
		if changes.Load() != 5 || strings.Contains(forKey.ID+forKey.Data, "secret") {
			t.Errorf("got %d changes, want 5, and the record %v", changes.Load(), forKey)
		}
	})
}

func TestBadOverridesAreLoggedAndLeftOut(t *testing.T) {
	var log strings.Builder
	table := overrides.NewTable(slog.New(slog.NewTextHandler(&log, nil)), func() {})
	table.Apply(record(t, &overrides.Entry{}, "before the rule", 1))
	set := table.Declare("a/b", func([]store.Limit) error { return errors.New("not for this rule") })
	table.Apply(record(t, &overrides.Entry{}, "after it", 1))
	table.Apply(store.Record{ID: "a%2Fb/all", Data: "{"})
	if !set.Empty() || strings.Count(log.String(), "ignoring an override") != 3 {
		t.Errorf("got overrides %v and the log:\n%s", table.Live(), &log)
	}
}
