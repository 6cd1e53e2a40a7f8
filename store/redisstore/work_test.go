package redisstore_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
)

// scriptWork returns how many commands f makes Redis run, and how long its scripts take.
func scriptWork(t *testing.T, client *redis.Client, f func()) (commands int, spent time.Duration) {
	must(t, client.ConfigResetStat(t.Context()).Err())
	f()
	for line := range strings.Lines(client.Info(t.Context(), "commandstats").Val()) {
		if fields := strings.FieldsFunc(line, func(r rune) bool { return r == '=' || r == ',' }); len(fields) > 3 {
			calls, _ := strconv.Atoi(fields[1])
			usec, _ := strconv.Atoi(fields[3])
			if commands += calls; strings.HasPrefix(line, "cmdstat_eval") {
				spent += time.Duration(usec) * time.Microsecond
			}
		}
	}
	return commands, spent
}

// A busy machine stretches a script's time, so this bounds the commands that it
// runs: none handles more than a page of marks.
func TestWorkOnALongLogIsBounded(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	s := newSubject(t, client, store.SlidingLog(10_000, time.Hour))
	var served []store.Charge
	for range 99 {
		s.advance(time.Second)
		charges := make([]store.Charge, 100)
		for i := range charges {
			charges[i] = store.Charge{Final: 1, Age: time.Duration(100-i) * time.Millisecond}
		}
		s.apply(store.Settle, charges...)
		served = append(served, charges...)
	}
	s.take(100)
	s.advance(time.Second)
	bounded := func(name string, most int, f func()) {
		commands, spent := scriptWork(t, client, f)
		if t.Logf("%s: %d commands in %v", name, commands, spent); commands > most {
			t.Errorf("%s took %d commands, want at most %d", name, commands, most)
		}
	}
	refuse := func() {
		var decisions [][]store.Charge
		for i := range 200 {
			decisions = append(decisions, []store.Charge{{Rule: "api", Key: "ann", Limit: s.limit, Cost: 9000 - 20*i}})
		}
		must(t, s.store.ApplyTogether(t.Context(), slices.Repeat([]store.Op{store.Take}, len(decisions)), decisions))
		for _, d := range decisions {
			if d[0].Taken || d[0].RetryAfter < 59*time.Minute-time.Minute {
				t.Fatalf("got %+v", d[0].Result)
			}
		}
	}
	bounded("200 refusals", 500, refuse)
	refunds := served[:40]
	for i := range refunds {
		refunds[i].Cost, refunds[i].Final = 1, 0
	}
	bounded("40 refunds of the oldest", 200, func() { s.apply(store.Settle, refunds...) })
	s.take(2)
	s.advance(time.Second)
	s.take(2)
	bounded("200 refusals, with marks of several sizes", 500, refuse)
	s.apply(store.Settle, store.Charge{Final: 200_000})
	s.advance(9 * time.Hour)
	bounded("nine windows of debt", 300, func() { s.take(1) })

	s = newSubject(t, client, store.SlidingLog(64, time.Hour))
	for range 64 {
		s.advance(time.Second)
		s.take(1)
	}
	s.apply(store.Settle, store.Charge{Final: 630})
	s.advance(9 * time.Hour)
	bounded("nine windows of debt on a short log", 100, func() { s.holds(64+630-9*64, "after nine windows") })
}
