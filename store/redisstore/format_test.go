package redisstore_test

import (
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
)

// This is version 1 of the format in docs/redis-format.md. A fleet runs two
// versions of weir during a deploy, so the fixture may be added to and never changed.

// fixtureStart is 2030-01-01 00:00 UTC. Most counters were charged then, and one
// and two seconds later.
const fixtureStart = 1893456000_000000

var fixtureRecords = map[string]string{
	"shop:weir1:{22u}:window:SZFeDX1LQC4wF9AQvBwOgw": "4000 00000001389cbc41 00aee45f5ae81a43 00801c515ae81a43 009296515ae81a43 0000000000000840 0000000000000040 00 06" +
		"00204794 0100 40625694 0100",
	"shop:weir1:{22u}:log:SZFeDX1LQC4wF9AQvBwOgw":   "3400 00000002389cbc41 00aee45f5ae81a43 00801c515ae81a43 009296515ae81a43 0000000000000840 0000000000000040 00 06",
	"shop:weir1:{22u}:fixed:SZFeDX1LQC4wF9AQvBwOgw": "3400 00000003389cbc41 009c6a5f5ae81a43 00801c515ae81a43 00801c515ae81a43 0000000000000840 0000000000000000 00 06",
	"shop:weir1:{22u}:token:SZFeDX1LQC4wF9AQvBwOgw": "3400 00000004389cbc41 00d4067c5ae81a43 00801c515ae81a43 009296515ae81a43 bcbbbbbbbbbb0740 0000000000000000 00 06",
	"shop:weir1:{22u}:leaky:SZFeDX1LQC4wF9AQvBwOgw": "3400 00000005389cbc41 00d4067c5ae81a43 00801c515ae81a43 009296515ae81a43 bcbbbbbbbbbb0740 0000000000000000 00 06",
	"shop:weir1:{22u}:slots:SZFeDX1LQC4wF9AQvBwOgw": "3400 0000000000001840 00ecf8535ae81a43 00801c515ae81a43 009296515ae81a43 0000000000000840 0000000000000000 00 06",
	"shop:weir1:{4x6}:all:47DEQpj8HBSa-_TImW-5JA":   "3400 00000003389cbc41 009c6a5f5ae81a43 00801c515ae81a43 00801c515ae81a43 0000000000000040 0000000000000000 00 06",

	// A window of a day, whose marks are wide.
	"shop:weir1:{22u}:day:SZFeDX1LQC4wF9AQvBwOgw": "5400 00200060d71d6442 0012f4c8aae81a43 00801c515ae81a43 009296515ae81a43 0000000000000840 0000000000000040 00 10" +
		"00801c515ae81a43 000000000000f03f 008959515ae81a43 000000000000f03f",

	// A full fixed window with a debt of 3, and a ban of an hour.
	"shop:weir1:{22u}:log+in:SZFeDX1LQC4wF9AQvBwOgw": "4c00 00000003389cbc41 00b8b86d5ae81a43 00801c515ae81a43 00801c515ae81a43 0000000000001440 0000000000000000 01 06" +
		"0000000000000840 0000000000000000 0000000000000000" +
		"3400 0000000000000000 00106bab5de81a43 00801c515ae81a43 00801c515ae81a43 000000000000f03f 0000000000000000 00 06",
}

const (
	fixtureLog   = "shop:weir1:{22u}:log:SZFeDX1LQC4wF9AQvBwOgw:log60000000"
	fixtureSlots = "shop:weir1:{22u}:slots:SZFeDX1LQC4wF9AQvBwOgw:slots"
	fixtureHash  = "shop:weir1:{04s}:records"
)

var fixtureSets = map[string][]redis.Z{
	fixtureLog: {
		{Score: 1893456000000000, Member: "\x00\x80\x1c\x51\x5a\xe8\x1a\x43\x00\x00\x00\x00\x00\x00\xf0\x3f"},
		{Score: 1893456001000000, Member: "\x00\x89\x59\x51\x5a\xe8\x1a\x43\x00\x00\x00\x00\x00\x00\xf0\x3f"},
	},
	fixtureSlots: {
		{Score: 1893456010000000, Member: "5226596357963912"},
		{Score: 1893456011000000, Member: "1677744620294039"},
		{Score: 1893456012000000, Member: "4686041862454472"},
	},
}

var fixtureOverrides = map[string]string{
	"api/key/fec52565aa0cf18f57d7cf5b3ac72850": `1700000000000000 0 {"rule":"api","digest":"fec52565aa0cf18f57d7cf5b3ac72850",` +
		`"filter":1091481855,"label":"203.0.113.7","limits":["7/min","10/s burst 20"]}`,
	"api/plan/pro":  `1700000000000000 4102444800000000 {"rule":"api","plan":"pro","limits":["9/min"]}`,
	"api/plan/gone": `1700000000000000 1700000001000000 {"rule":"api","plan":"gone","limits":["9/min"]}`,
	"api/all":       `1700000000000000 0 `,
}

var fixtureLimits = map[string]store.Limit{
	"window": store.SlidingWindow(5, time.Minute), "log": store.SlidingLog(5, time.Minute),
	"fixed": store.FixedWindow(5, time.Minute), "token": store.TokenBucket(1, time.Minute, 5),
	"leaky": store.LeakyBucket(1, time.Minute, 4), "slots": store.Concurrent(5),
	"day": store.SlidingWindow(5, 24*time.Hour), "quota": store.Monthly(5),
	"all": store.FixedWindow(5, time.Minute), "log in": store.FixedWindow(5, time.Minute),
}

// fixtureStore returns a function that applies a charge so many seconds after fixtureStart.
func fixtureStore(t *testing.T, client *redis.Client) func(seconds float64, op store.Op, ch store.Charge) store.Charge {
	var now atomic.Int64
	s := redisstore.New(client, "shop")
	s.SetClock(now.Load)
	return func(seconds float64, op store.Op, ch store.Charge) store.Charge {
		now.Store(fixtureStart + int64(seconds*1e6))
		ch.Limit, ch.MaxWait = fixtureLimits[ch.Rule], time.Hour
		charges := []store.Charge{ch}
		must(t, s.ApplyWithin(t.Context(), patience, op, charges))
		return charges[0]
	}
}

func unhex(t *testing.T, text string) string {
	raw, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	must(t, err)
	return string(raw)
}

func TestFormatIsRead(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	for name, text := range fixtureRecords {
		must(t, client.Set(t.Context(), name, unhex(t, text), 0).Err())
	}
	for name, members := range fixtureSets {
		must(t, client.ZAdd(t.Context(), name, members...).Err())
	}
	apply := fixtureStore(t, client)
	for _, tc := range []struct {
		rule, key string
		ban       time.Duration
		at        float64
		remaining int
		retry     time.Duration // for a cost of 4
	}{
		{"window", "ann", 0, 10, 2, 51 * time.Second},
		{"day", "ann", 0, 10, 2, 24*time.Hour - 9*time.Second},
		{"log", "ann", 0, 10, 2, 51 * time.Second},
		{"fixed", "ann", 0, 10, 2, 50 * time.Second},
		{"token", "ann", 0, 10, 2, 110 * time.Second},
		{"leaky", "ann", 0, 10, 2, 0},
		{"slots", "ann", 0, 10.5, 3, 0},
		{"all", "", 0, 10, 3, 50 * time.Second},
		{"log in", "ann", time.Hour, 10, 0, 3590 * time.Second},
		{"log in", "ann", 0, 70, 2, 50 * time.Second},
	} {
		got := apply(tc.at, store.Peek, store.Charge{Rule: tc.rule, Key: tc.key, Cost: 4, Ban: tc.ban})
		if got.Remaining != tc.remaining || got.RetryAfter.Round(time.Millisecond) != tc.retry {
			t.Errorf("%+v: got %+v", tc, got.Result)
		}
	}

	must(t, client.HSet(t.Context(), fixtureHash, fixtureOverrides).Err())
	lim := limiterOn(t, client)
	lim.Policy(fixtureRule)
	for _, tc := range []struct {
		key, plan string
		want      []core.Limit
	}{
		{"203.0.113.7", "", []core.Limit{core.PerMinute(7), core.TokenBucket(10, time.Second, 20)}},
		{"bob", "pro", []core.Limit{core.PerMinute(9)}},
		{"bob", "gone", fixtureRule.Limits},
	} {
		got, err := lim.Lookup(t.Context(), "api", tc.key, tc.plan)
		if err != nil || !slices.EqualFunc(got, tc.want, func(s core.Standing, l core.Limit) bool { return s.Limit == l }) {
			t.Errorf("%+v: got %+v, %v", tc, got, err)
		}
	}
}

var fixtureRule = core.Rule{
	Name: "api", Key: keyfunc.Given(), Limits: []core.Limit{core.PerHour(1)},
	Plans: map[string][]core.Limit{"pro": {core.PerHour(2)}}, Plan: keyfunc.Header("Plan"),
}

func TestFormatIsWritten(t *testing.T) {
	t.Parallel()
	client, ctx := redistest.Start(t).Client(), t.Context()
	apply := fixtureStore(t, client)
	for _, rule := range []string{"window", "day", "log", "fixed", "token", "leaky", "slots"} {
		for second := range 3 {
			apply(float64(second), store.Take, store.Charge{Rule: rule, Key: "ann", Cost: 1})
		}
	}
	apply(0, store.Take, store.Charge{Rule: "all", Cost: 2})
	apply(0, store.Settle, apply(0, store.Take, store.Charge{Rule: "log in", Key: "ann", Cost: 1, Final: 8}))
	apply(0, store.Ban, store.Charge{Rule: "log in", Key: "ann", Ban: time.Hour})

	if keys := counters(t, client); len(keys) != len(fixtureRecords)+len(fixtureSets) {
		t.Errorf("Redis holds %q", keys)
	}
	for name, text := range fixtureRecords {
		if got := client.Get(ctx, name).Val(); got != unhex(t, text) {
			t.Errorf("%s is %x, want %s", name, got, text)
		}
	}
	for name, want := range fixtureSets {
		got := client.ZRangeWithScores(ctx, name, 0, -1).Val()
		if !slices.EqualFunc(got, want, func(a, b redis.Z) bool { return a == b || name == fixtureSlots && a.Score == b.Score }) { // a slot's id is random
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}

	lim := limiterOn(t, client)
	lim.Policy(fixtureRule)
	must(t, lim.Override(ctx, core.Override{Rule: "api", Key: "203.0.113.7", Limits: []core.Limit{core.PerMinute(7), core.TokenBucket(10, time.Second, 20)}}))
	must(t, lim.Override(ctx, core.Override{Rule: "api", Plan: "pro", Limits: []core.Limit{core.PerMinute(9)}, For: time.Hour}))
	must(t, lim.Override(ctx, core.Override{Rule: "api", Plan: "gone", Limits: []core.Limit{core.PerMinute(9)}, For: time.Second}))
	must(t, lim.ClearOverride(ctx, core.Override{Rule: "api", AllKeys: true}))
	data := func(value string) string { return strings.SplitN(value, " ", 3)[2] }
	if got := client.HGetAll(ctx, fixtureHash).Val(); !maps.EqualFunc(got, fixtureOverrides, func(a, b string) bool { return data(a) == data(b) }) {
		t.Errorf("the overrides are %q", got)
	}
}

func TestFormatOfTags(t *testing.T) {
	t.Parallel()
	want := strings.Fields("04s 003 pt6 4x6 0ay 0e9 4mt 4i4 265 22u c0h 6zp gio od7 6o2 6kr")
	client := redistest.Start(t).Client()
	s := redisstore.New(client, "a{b}%")
	for key := "k"; len(key) < 200; key += "k" {
		must(t, s.Apply(patient(t), store.Take, oneCharge(key)))
		prefix := "a%7Bb%7D%25:weir1:{" + want[store.DigestOf(key)[0]%16] + "}:api:"
		if name := counters(t, client)[0]; !strings.HasPrefix(name, prefix) {
			t.Fatalf("a key is named %s, want %s…", name, prefix)
		}
		must(t, client.FlushAll(t.Context()).Err())
	}
}

// The tombstone of a Reset, a fixed window of 5 a minute with a cost of 1 pending
// and 2 restored, and its companion.
const fixtureCompanions = "3d00 000000000000d03f 00106bab5de81a43 00801c515ae81a43 00801c515ae81a43 000000000000f03f 0000000000000000 00 06" +
	"606cdc0b6f8eee42 00" +
	"4c00 00000003389cbc41 00a5a75f5ae81a43 009bd3515ae81a43 008959515ae81a43 0000000000000840 0000000000000000 01 06" +
	"0000000000000000 000000000000f03f 0000000000000000" +
	"5200 00008003389cbc41 00a5a75f5ae81a43 009bd3515ae81a43 00a410525ae81a43 000000000000f03f 000000000000f03f 008959515ae81a43 009296515ae81a43" +
	"008959515ae81a43 0000000000000040"

func TestFormatOfCompanionsAndTombstones(t *testing.T) {
	t.Parallel()
	const name = "shop:weir1:{22u}:fixed:SZFeDX1LQC4wF9AQvBwOgw"
	client, ctx := redistest.Start(t).Client(), t.Context()
	s := redisstore.New(client, "shop")
	s.SetClock(func() int64 { return fixtureStart })
	_, err := s.Reset(ctx, "fixed", "ann")
	must(t, err)
	apply, restored := fixtureStore(t, client), store.Charge{Rule: "fixed", Key: "ann", Cost: 2, Age: 2 * time.Second, Known: time.Second}
	apply(3, store.Restore, restored)
	apply(4, store.Take, store.Charge{Rule: "fixed", Key: "ann", Cost: 1, Provisional: true})
	const id = 52 // where the Reset's random id is
	if got, want := client.Get(ctx, name).Val(), unhex(t, fixtureCompanions); got[:id] != want[:id] || got[id+8:] != want[id+8:] {
		t.Errorf("%s is %x, want %s", name, got, fixtureCompanions)
	}

	must(t, client.Set(ctx, name, unhex(t, fixtureCompanions), 0).Err())
	restored.Age, restored.Known = 4*time.Second, 3*time.Second
	apply(5, store.Restore, restored)
	restored.Cost, restored.Known = 5, 6*time.Second
	apply(5, store.Restore, restored)
	if got := apply(5, store.Peek, store.Charge{Rule: "fixed", Key: "ann", Cost: 3}); got.Used != 3 || got.Verdict != store.Unsettled {
		t.Errorf("got %+v, want Unsettled with 3 used", got.Result)
	}
}
