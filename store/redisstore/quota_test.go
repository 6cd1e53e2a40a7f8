package redisstore_test

import (
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
)

// The instance's own clock is the real one here, so it is Redis that is early or late.
func TestRedisClockSaysWhichPeriodItIs(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	for _, off := range []time.Duration{time.Minute, -time.Minute, 23 * time.Hour, -400 * 24 * time.Hour, 400 * 24 * time.Hour} {
		var now atomic.Int64
		boundary := time.Now().Add(off).Truncate(time.Microsecond)
		s := redisstore.New(client, off.String())
		s.SetClock(now.Load)
		ch := store.Charge{Rule: "api", Key: "ann", Limit: store.Daily(1), Anchor: boundary.UTC(), Cost: 1}
		for _, step := range []struct {
			at, ends time.Duration
			taken    bool
		}{
			{-time.Second, 0, true}, {-time.Microsecond, 0, false}, {0, 24 * time.Hour, true},
			{-time.Second, 24 * time.Hour, false}, // a clock that steps back moves no end, and opens no period again
			{24 * time.Hour, 48 * time.Hour, true},
		} {
			now.Store(boundary.Add(step.at).UnixMicro())
			if got := applyOne(t, s, store.Take, ch); got.Taken != step.taken || got.PeriodEnd != boundary.Add(step.ends).UnixMicro() {
				t.Errorf("%v off, %+v: got %+v", off, step, got.Result)
			}
		}
	}
}

func TestAnOutageGoesByRedisClock(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	midnight, start := time.Date(2031, 3, 1, 0, 0, 0, 0, time.UTC), time.Now()
	s := redisstore.New(server.Client(), "shop")
	s.SetClock(func() int64 { return midnight.Add(time.Since(start) - time.Hour).UnixMicro() })
	lim := limiterOn(t, server.Client(), core.WithStore(s), core.WithTimeout(usualTimeout))
	p := perKey(lim, core.Monthly(5))
	sharing(t, patience, p, "another")
	server.Freeze()
	passed, d := passes(t, p, "new", 7), allow(t, p, "new")
	server.Thaw()
	if passed != 5 || d.Reason != core.QuotaUsedUp || d.RetryAfter > time.Hour+time.Second || d.RetryAfter < 50*time.Minute {
		t.Errorf("%d passed, and then %+v", passed, d)
	}
	within(t, patience, "paid", func() bool {
		list, err := lim.Lookup(t.Context(), "api", "new", "")
		return err == nil && !list[0].Degraded && list[0].Used == 5 && list[0].ResetUnix == midnight.Unix()
	})
}

func TestQuotasInOneBatch(t *testing.T) {
	t.Parallel()
	s, _ := onFakeClock(redistest.Start(t).Client())
	var ops []store.Op
	var decisions [][]store.Charge
	for i := range 900 { // three callers for each of more anchors than a byte can number
		ch := store.Charge{Rule: "api", Key: strconv.Itoa(i / 3), Limit: store.Weekly(2), Anchor: fakeStart.Add(time.Duration(1+i/3) * time.Minute), Cost: 1}
		log := store.Charge{Rule: "api", Key: ch.Key, Limit: store.SlidingLog(5, time.Hour), Cost: 1}
		ops, decisions = append(ops, store.Take), append(decisions, []store.Charge{ch, log})
	}
	must(t, s.ApplyTogether(t.Context(), ops, decisions))
	for i, d := range decisions {
		if ch := d[0]; ch.Taken != (i%3 < 2) || ch.Used != min(i%3+1, 2) || ch.PeriodEnd != ch.Anchor.UnixMicro() || d[1].Remaining != 5-ch.Used {
			t.Fatalf("caller %d: %+v and %+v", i, ch.Result, d[1].Result)
		}
	}
}

func TestRestoresOfAQuotaDoNotAddUp(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	s, advance := onFakeClock(client)
	ch := store.Charge{Rule: "api", Key: "ann", Limit: store.Monthly(100)}
	end := fakeStart.Add(time.Hour).UnixMicro()
	restore := func(key string, used, credit int, alerted uint16, end int64) store.Charge {
		lost := ch
		lost.Key, lost.Cost, lost.Known, lost.Result = key, used, time.Second, store.Result{Credit: credit, Alerted: alerted, PeriodEnd: end}
		return applyOne(t, s, store.Restore, lost)
	}
	since := ch
	since.Cost, since.Final = 3, 5
	applyOne(t, s, store.Take, since)
	applyOne(t, s, store.Credit, since)
	advance(time.Millisecond)
	restore("ann", 80, 20, 50, end)
	restore("ann", 90, 10, 80, end)
	restore("ann", 99, 99, 99, fakeStart.UnixMicro()) // of a period that is over
	if got := restore("ann", 70, 20, 0, end); got.Used != 93 || got.Credit != 25 || got.Alerted != 80 || got.PeriodEnd != end {
		t.Errorf("got %+v, want the most that anybody knew, and what came since", got.Result)
	}

	since.Key = "survived"
	applyOne(t, s, store.Take, since)
	advance(time.Minute)
	if got := restore("survived", 10, 4, 0, end); got.Used != 10 || got.Credit != 4 {
		t.Errorf("a counter that survived: %+v", got.Result)
	}
	_, err := s.Reset(t.Context(), "api", "ann")
	must(t, err)
	if got := restore("ann", 90, 20, 80, end); got.Used+got.Credit+int(got.Alerted) != 0 {
		t.Errorf("after a Reset: %+v", got.Result)
	}
}

func TestFormatOfAQuota(t *testing.T) {
	t.Parallel()
	const name = "shop:weir1:{22u}:quota:SZFeDX1LQC4wF9AQvBwOgw"
	const record = "4400 000700eaf9dbb242 00006fc518f21a43 00801c515ae81a43 0000000000000000 0000000000001840 0000000000000000 00 06" +
		"0000000000000040 0000000000005440"
	client := redistest.Start(t).Client()
	apply := fixtureStore(t, client)
	ch := store.Charge{Rule: "quota", Key: "ann", Cost: 6, Final: 2}
	apply(0, store.Credit, ch)
	apply(1, store.Take, ch)
	ch.Final = 80
	apply(2, store.Alert, ch)
	if got := client.Get(t.Context(), name).Val(); got != unhex(t, record) {
		t.Errorf("the record is %x", got)
	}

	lim := limiterOn(t, client)
	perKey(lim, core.Daily(1))
	must(t, lim.Credit(t.Context(), core.Credit{Rule: "api", Key: "ann", Amount: 1, ID: "pay_secret"}))
	for _, key := range counters(t, client) {
		if value := client.Get(t.Context(), key).Val(); strings.Contains(key+value, "pay_secret") || client.PTTL(t.Context(), key).Val() <= 0 {
			t.Errorf("%q holds the id, or does not expire", key)
		}
	}
	must(t, lim.Override(t.Context(), core.Override{Rule: "api", AllKeys: true, Limits: []core.Limit{core.PerSecond(5), core.Monthly(9)}}))
	const override = ` {"rule":"api","limits":["5/s","9/30day fixed"],"exact":["5/s","9 monthly"]}`
	if got := client.HGet(t.Context(), fixtureHash, "api/all").Val(); !strings.HasSuffix(got, override) {
		t.Errorf("the override is %s", got)
	}
}
