package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/redistest"
)

// A counter is one of a rule's counters. Alone is the most that one instance admits in a
// second without Redis: its share of a limit that all use, or a client's own pace.
type counter struct {
	name         string
	limit, alone int
	counts       func(visit) bool
}

func counters() []counter {
	share := func(n int) int { return (n + instances - 1) / instances }
	list := []counter{
		{"shop", shopLimit, share(shopLimit), func(v visit) bool { return v.role != healthCheck }},
		{"checkout", checkoutLimit, share(checkoutLimit), func(v visit) bool { return v.checkout }},
	}
	for i := range bots {
		name := fmt.Sprint("bot-", i)
		list = append(list, counter{name, userLimit, userLimit, func(v visit) bool { return v.user == name }})
	}
	return list
}

func where(visits []visit, keep func(visit) bool) []visit {
	return slices.DeleteFunc(slices.Clone(visits), func(v visit) bool { return !keep(v) })
}

// busiest returns the most visits that were both sent and answered within one
// second. They were decided within it too, however slow the machine is.
func busiest(visits []visit) (most int) {
	for _, first := range visits {
		n := 0
		for i := range visits {
			if v := &visits[i]; v.sent >= first.sent && v.answered < first.sent+time.Second {
				n++
			}
		}
		most = max(most, n)
	}
	return most
}

// settling is how long after its restart every instance is back with Redis, on a busy machine.
const settling = 3 * time.Second

// checkLimits holds Redis to each limit, across its restart too, and each instance to
// what it may admit alone. In a second that has both, only the shares come on top.
func checkLimits(t *testing.T, rec *record) {
	t.Helper()
	for _, c := range counters() {
		admitted := where(rec.visits, func(v visit) bool { return v.admitted() && c.counts(v) })
		check := func(place string, limit int, there func(visit) bool) {
			if got := busiest(where(admitted, there)); got > limit {
				t.Errorf("%s: %d admitted in a second %s, want at most %d", c.name, got, place, limit)
			}
		}
		check("by Redis", c.limit, func(v visit) bool { return !v.degraded })
		for i := range instances {
			check(fmt.Sprint("by instance ", i), c.alone, func(v visit) bool { return v.degraded && v.instance == i })
		}
		check("in all", c.limit+instances*c.alone, func(visit) bool { return true })
		// Once all have paid, neither the outage nor the restart has left anything over.
		check("after the restart", c.limit, func(v visit) bool { return v.sent > rec.restarted+settling })
	}
}

func checkAnswers(t *testing.T, rec *record) {
	t.Helper()
	for _, v := range rec.visits {
		refused := v.status == http.StatusTooManyRequests && v.role != healthCheck
		// As an outage begins, an instance has only its third of a buyer's allowance.
		beginning := v.degraded && v.sent < rec.killed+time.Second
		if !v.admitted() && !refused || refused && v.role == buyer && v.rule == "user" && !beginning {
			t.Fatalf("wrong answer: %+v", v)
		}
	}
}

func TestSaleThroughAnOutage(t *testing.T) {
	redistest.Require(t)
	t.Parallel()
	const seconds = 12
	var out strings.Builder
	rec, err := run(t.Context(), "", seconds, &chart{out: &out})
	if err != nil {
		t.Fatal(err)
	}
	t.Log("\n" + out.String())
	checkAnswers(t, rec)
	checkLimits(t, rec)

	before := where(rec.visits, func(v visit) bool { return v.answered < rec.killed && !v.degraded })
	during := where(rec.visits, func(v visit) bool { return v.sent > rec.killed && v.answered < rec.restarted })
	after := where(rec.visits, func(v visit) bool { return v.sent > rec.restarted && !v.degraded })
	for phase, visits := range map[string][]visit{"before": before, "during": during, "after": after} {
		for i := range instances {
			for _, who := range []role{buyer, healthCheck} {
				if !slices.ContainsFunc(visits, func(v visit) bool { return v.instance == i && v.role == who && v.admitted() }) {
					t.Errorf("%s the outage, instance %d admitted nobody of role %d", phase, i, who)
				}
			}
		}
	}
	if v := where(during, func(v visit) bool { return v.role == buyer && v.admitted() && !v.degraded }); len(v) > 0 {
		t.Errorf("admitted without Redis, and not marked as degraded: %+v", v[0])
	}
	for _, rule := range []string{"user", "checkout", "shop"} {
		if tallyOf(rec.visits).refusedBy[rule] == 0 {
			t.Errorf("the traffic never reached the %s limit", rule)
		}
	}
	for _, want := range []string{"Redis is killed", "Redis starts again", fmt.Sprintf("\n%d ", seconds), "checks passed"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the output lacks %q", want)
		}
	}
}

func TestAGivenRedisIsNeverStopped(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	rdb := server.Client()
	if err := rdb.Set(t.Context(), "theirs", "kept", 0).Err(); err != nil {
		t.Fatal(err)
	}
	rec, err := run(t.Context(), "redis://"+server.Addr, minSeconds, &chart{out: t.Output()})
	if err != nil {
		t.Fatal(err)
	}
	checkAnswers(t, rec)
	checkLimits(t, rec)
	if got, err := rdb.Get(t.Context(), "theirs").Result(); got != "kept" {
		t.Errorf("the server's own key is %q, %v", got, err)
	}
	if !strings.Contains(rdb.Info(t.Context(), "commandstats").Val(), "cmdstat_evalsha") {
		t.Error("the sale did not use the server")
	}
	for _, key := range rdb.Keys(t.Context(), "flashsale-*").Val() {
		if rdb.PTTL(t.Context(), key).Val() == -1 {
			t.Errorf("%s is left there for good", key)
		}
	}
}

func TestMistakesAreExplained(t *testing.T) {
	locked := redistest.Start(t, "--requirepass", "right")
	for _, tt := range []struct {
		address string
		seconds int
		want    string
	}{
		{"", 0, "-seconds must be from 5 to 300, got 0"},
		{"http://" + locked.Addr, 5, "write host:port or redis://host:port"},
		{"redis://:secret@" + locked.Addr + "x", 5, "it is not a URL"},
		{":secret@" + locked.Addr, 5, "WRONGPASS"},
	} {
		_, err := run(t.Context(), tt.address, tt.seconds, &chart{out: t.Output()})
		if err == nil || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q for %d s: got %v, want %q and no password", tt.address, tt.seconds, err, tt.want)
		}
	}
}
