package memstore_test

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/store"
	"github.com/weir/weir/store/memstore"
)

func apply(s *memstore.Store, op store.Op, ch store.Charge) store.Charge {
	charges := []store.Charge{ch}
	_ = s.Apply(context.Background(), op, charges) // never fails
	return charges[0]
}

func charge(key string, limit store.Limit) store.Charge {
	return store.Charge{Rule: "r", Key: key, Limit: limit, Cost: 1}
}

// passes returns how many of n such charges are taken.
func passes(s *memstore.Store, ch store.Charge, n int) (taken int) {
	for range n {
		if apply(s, store.Take, ch).Taken {
			taken++
		}
	}
	return taken
}

// A flood is so many new keys, each seen in so many rounds.
type flood struct {
	limit        store.Limit
	keys, rounds int
}

// hit sends the keys in groups, with a millisecond between rounds so that a
// sliding counter gets a mark for each.
func (f flood) hit(s *memstore.Store) {
	const group = 20
	for first := 0; first < f.keys; first += group {
		for range f.rounds {
			for i := first; i < first+group; i++ {
				apply(s, store.Take, charge("flood"+strconv.Itoa(i), f.limit))
			}
			time.Sleep(time.Millisecond)
		}
	}
}

const smallCap = 1 << 20

// floods are each several times too large for smallCap.
var floods = map[string]flood{
	"seen once":    {store.SlidingWindow(100, time.Hour), 100_000, 1},
	"seen again":   {store.SlidingWindow(60, time.Hour), 12_000, 5},
	"buckets":      {store.TokenBucket(1, time.Hour, 10), 35_000, 3},
	"sliding logs": {store.SlidingLog(1000, time.Hour), 12_000, 30},
}

func eachFlood(t *testing.T, f func(*testing.T, *memstore.Store, flood)) {
	t.Helper()
	for name, fl := range floods {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { f(t, memstore.New(memstore.WithMaxBytes(smallCap)), fl) })
		})
	}
}

func TestTheCapHoldsUnderAFlood(t *testing.T) {
	eachFlood(t, func(t *testing.T, s *memstore.Store, f flood) {
		before := heapBytes()
		for _, f := range []flood{f, floods["seen once"]} {
			f.hit(s)
			grown, report := heapBytes()-before, s.Report(t.Context())
			if grown > smallCap*5/4 || report.Bytes > smallCap || report.Bytes < smallCap/4 || report.Evictions == 0 {
				t.Errorf("the heap grew by %d bytes, and the report is %+v", grown, report)
			}
		}
	})
}

func TestWhatMattersOutlivesAFlood(t *testing.T) {
	eachFlood(t, func(t *testing.T, s *memstore.Store, f flood) {
		var kept []store.Charge
		for i := range 20 {
			id := strconv.Itoa(i)
			refused, banned := charge("refused"+id, store.FixedWindow(1+i, time.Hour)), charge("banned"+id, store.FixedWindow(1, time.Millisecond))
			banned.Ban, banned.StartsBan = time.Hour, true
			passes(s, refused, 2+i)
			passes(s, banned, 2)
			kept = append(kept, refused, banned)
		}
		f.hit(s)
		for _, ch := range kept {
			if apply(s, store.Peek, ch).Verdict == store.Fits {
				t.Errorf("%s was forgotten", ch.Key)
			}
		}
	})
}

func TestGlobalCountersAndHeldSlotsAreNeverDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memstore.New(memstore.WithMaxBytes(4 << 10))
		pinned := []store.Charge{charge("", store.SlidingWindow(1_000_000, time.Hour))}
		for i := range 500 { // more than the cap has room for
			pinned = append(pinned, charge(strconv.Itoa(i), store.Concurrent(9)))
		}
		for _, ch := range pinned {
			passes(s, ch, 1)
		}
		flood{store.FixedWindow(2, time.Hour), 5000, 3}.hit(s)
		for _, ch := range pinned {
			if used := ch.Limit.Count() - apply(s, store.Peek, ch).Remaining; used != 1 {
				t.Errorf("key %q has used %d, want 1", ch.Key, used)
			}
		}
	})
}

func TestNewKeysAreLimitedInAStoreFullOfRefusedOnes(t *testing.T) {
	for name, full := range map[string]flood{
		"slots":    {store.FixedWindow(1, time.Hour), 60_000, 2},
		"counters": {store.FixedWindow(2, time.Hour), 20_000, 3},
		"logs":     {store.SlidingLog(20, time.Hour), 12_000, 21},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := memstore.New(memstore.WithMaxBytes(smallCap))
			full.hit(s)
			const keys, limit = 200, 3
			taken := 0
			for range 20 {
				for i := range keys {
					taken += passes(s, charge(strconv.Itoa(i), store.FixedWindow(limit, time.Hour)), 1)
				}
			}
			// New keys evict one another until they have their share.
			if taken > 2*keys*limit {
				t.Errorf("%s: %d new keys with a limit of %d got %d through", name, keys, limit, taken)
			}
		})
	}
}

func TestLightlyUsedKeysGoBeforeHeavilyUsedOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, heavy := memstore.New(memstore.WithMaxBytes(smallCap)), charge("heavy", store.FixedWindow(10, time.Hour))
		passes(s, heavy, 9)
		flood{heavy.Limit, 30_000, 2}.hit(s)
		if got := passes(s, heavy, 10); got != 1 {
			t.Errorf("%d more passed, want 1", got)
		}
	})
}
