package memstore_test

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/weir/weir/store"
	"github.com/weir/weir/store/memstore"
)

func heapBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestBytesPerKey(t *testing.T) {
	for _, c := range []struct {
		flood
		most int64
	}{
		{flood{store.SlidingWindow(10, time.Hour), 50_000, 1}, 32},
		{flood{store.SlidingWindow(1_000_000, time.Hour), 50_000, 1}, 32},
		{flood{store.SlidingLog(10_000, time.Hour), 50_000, 1}, 32},
		{flood{store.FixedWindow(10, time.Hour), 50_000, 1}, 32},
		{flood{store.TokenBucket(1, time.Hour, 10), 50_000, 1}, 32},
		{flood{store.LeakyBucket(1, time.Hour, 10), 50_000, 1}, 32},
		{flood{store.TokenBucket(1, time.Hour, 10), 50_000, 3}, 128},
		{flood{store.SlidingWindow(1_000_000, time.Hour), 50_000, 3}, 128},
		{flood{store.SlidingWindow(10, time.Hour), 50_000, 2}, 128},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := memstore.New()
			before := heapBytes()
			c.hit(s)
			perKey, keys := (heapBytes()-before)/int64(c.keys), s.Report(t.Context()).Keys
			if perKey > c.most || keys != int64(c.keys) {
				t.Errorf("%+v: %d keys of %d bytes each", c.flood, keys, perKey)
			}
		})
	}
}

func TestABusySlidingWindowStaysSmall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memstore.New()
		flood{store.SlidingWindow(1_000_000, time.Second), 20, 3000}.hit(s)
		if r := s.Report(t.Context()); r.Keys != 20 || r.Bytes/r.Keys > 2500 {
			t.Errorf("%d keys hold %d bytes", r.Keys, r.Bytes)
		}
	})
}

func TestAHugeKeyCostsNoMoreThanAShortOne(t *testing.T) {
	limit, short, huge := store.FixedWindow(2, time.Hour), memstore.New(memstore.WithMaxBytes(4<<10)), memstore.New(memstore.WithMaxBytes(4<<10))
	before := heapBytes()
	for i := range 10 {
		passes(short, charge(strconv.Itoa(i), limit), 3)
		if got := passes(huge, charge(strings.Repeat("k", 1<<20)+strconv.Itoa(i), limit), 3); got != 2 {
			t.Errorf("%d passed, want 2", got)
		}
	}
	grown := heapBytes() - before
	if got, want := huge.Report(t.Context()).Bytes, short.Report(t.Context()).Bytes; got != want || grown > 100<<10 {
		t.Errorf("huge keys hold %d bytes and short ones %d; the heap grew by %d", got, want, grown)
	}
}

func TestMemoryReturnsWithNoTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, lasting := memstore.New(), charge("lasting", store.FixedWindow(1, time.Hour))
		before := heapBytes()
		passes(s, lasting, 1)
		flood{store.SlidingWindow(10, time.Minute), 20_000, 2}.hit(s)
		time.Sleep(time.Minute + 10*time.Second)
		if grown, r := heapBytes()-before, s.Report(t.Context()); r.Keys != 1 || r.Bytes > 1<<10 || grown > 100<<10 {
			t.Errorf("%d keys hold %d bytes, and the heap %d", r.Keys, r.Bytes, grown)
		}
		if passes(s, lasting, 1) != 0 {
			t.Error("a counter in use was swept")
		}
		time.Sleep(time.Hour)
		if r := s.Report(t.Context()); r.Keys != 0 || r.Bytes != 0 || r.Evictions != 0 {
			t.Errorf("in the end the report is %+v", r)
		}
	})
}

func TestMemoryReturnsAfterSlotsThatWereHeldForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memstore.New(memstore.WithMaxBytes(smallCap))
		var held []store.Charge
		for i := range 3000 {
			held = append(held, apply(s, store.Take, charge(strconv.Itoa(i), store.Concurrent(1))))
		}
		time.Sleep(time.Hour)
		for _, ch := range held {
			apply(s, store.Settle, ch)
		}
		time.Sleep(10 * time.Second)
		if r := s.Report(t.Context()); r.Keys != 0 || r.Bytes != 0 {
			t.Errorf("%d keys hold %d bytes", r.Keys, r.Bytes)
		}
	})
}

func TestADroppedStoreIsCollected(t *testing.T) {
	s := memstore.New()
	passes(s, charge("k", store.FixedWindow(5, time.Hour)), 2)
	ref := weak.Make(s)
	runtime.GC()
	if ref.Value() != nil {
		t.Error("the store is still reachable")
	}
}

func TestACapWithoutAUnitPanics(t *testing.T) {
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, "at least 4096 bytes, got 64") {
			t.Errorf("got panic %q", got)
		}
	}()
	memstore.New(memstore.WithMaxBytes(64))
}
