package memstore_test

import (
	"flag"
	"math/rand/v2"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/store"
	"github.com/weir/weir/store/memstore"
)

var crowd = flag.Int("crowd", 3000, "how many counters TestACrowdStaysLimited fills")

// The crowd is to its cap as a million counters are to the default one. Each key
// asks twice a second, and so has spent its limit after half a minute.
func TestACrowdStaysLimited(t *testing.T) {
	minute := store.SlidingWindow(60, time.Minute)
	for name, c := range map[string]struct {
		limits      []store.Limit
		cost, final int
	}{
		"window":     {[]store.Limit{minute}, 1, 1},
		"log":        {[]store.Limit{store.SlidingLog(60, time.Minute)}, 1, 1},
		"large":      {[]store.Limit{store.SlidingWindow(6000, time.Minute)}, 100, 100},
		"two limits": {[]store.Limit{minute, store.SlidingWindow(1000, time.Hour)}, 1, 1},
		"surcharges": {[]store.Limit{store.SlidingWindow(120, time.Minute)}, 1, 2},
		"refunds":    {[]store.Limit{store.SlidingWindow(121, time.Minute)}, 3, 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				maxBytes := int64(*crowd) * (128 << 20) / 1_000_000
				taken := make([]int, *crowd/len(c.limits))
				charges := make([]store.Charge, len(c.limits))
				before := heapBytes()
				s := memstore.New(memstore.WithMaxBytes(maxBytes))
				var most int64
				for round := range 70 {
					for key := range taken {
						for i, limit := range c.limits {
							charges[i] = store.Charge{Rule: "r", Key: strconv.Itoa(key), Limit: limit, Cost: c.cost, Final: c.final, Provisional: c.final != c.cost}
						}
						if _ = s.Apply(t.Context(), store.Take, charges); charges[0].Taken {
							if taken[key]++; charges[0].Provisional {
								_ = s.Apply(t.Context(), store.Settle, charges)
							}
						}
					}
					if time.Sleep(time.Second / 2); round < 5 || round%16 == 0 {
						most = max(most, heapBytes()-before)
					}
				}
				for key, n := range taken {
					if n != 60 {
						t.Fatalf("key %d was served %d times, want 60", key, n)
					}
				}
				r := s.Report(t.Context())
				if t.Logf("%d keys, at most %.1f MiB of heap", len(taken), float64(most)/(1<<20)); r.Evictions > 0 || most > maxBytes {
					t.Errorf("the heap grew by %d bytes, and the report is %+v", most, r)
				}
			})
		})
	}
}

// crowded returns a store whose sliding counters are at their coarsest for an hour.
func crowded() *memstore.Store {
	s := memstore.New(memstore.WithMaxBytes(64 << 10))
	flood{store.FixedWindow(9, time.Hour), 650, 2}.hit(s)
	return s
}

// paced makes a request at each interval for ten minutes, and counts the verdicts.
func paced(s *memstore.Store, ch store.Charge, interval time.Duration) map[store.Verdict]int {
	verdicts := map[store.Verdict]int{}
	for range 10 * time.Minute / interval {
		verdicts[apply(s, store.Take, ch).Verdict]++
		time.Sleep(interval)
	}
	return verdicts
}

func TestActiveKeysWhileMemoryIsShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := crowded()
		banning := func(key string) store.Charge {
			ch := charge(key, store.SlidingWindow(60, time.Minute))
			ch.Ban, ch.StartsBan = time.Hour, key != ""
			return ch
		}
		if got := paced(s, banning("half pace"), 2*time.Second); got[store.Fits] != 300 {
			t.Errorf("at half the limit's pace: %v", got)
		}
		if got := paced(s, banning("full pace"), time.Second); got[store.Fits] < 300 || got[store.Exceeded] == 0 || got[store.Banned] > 0 {
			t.Errorf("at the limit's pace: %v", got)
		}
		if got := paced(s, banning("too fast"), time.Second/2); got[store.Fits] != 60 || got[store.Exceeded] > 0 {
			t.Errorf("at twice the limit's pace: %v", got)
		}
		if got := paced(s, banning(""), time.Second); got[store.Fits] != 600 {
			t.Errorf("a global counter: %v", got)
		}
		time.Sleep(21 * time.Minute)
		if got := paced(s, banning("later"), time.Second); got[store.Fits] != 600 {
			t.Errorf("once the crowd has gone: %v", got)
		}
	})
}

// Until a counter is evicted, a store holds no less than what was served in the
// last window, so that no span admits more than n, and no more than what was
// served in the last two.
func TestAnyCapIsLateButNeverEarly(t *testing.T) {
	type served struct {
		at   time.Time
		cost int
	}
	type open struct {
		charge store.Charge
		served *served
	}
	late := 0
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 2))
			keys, window := 10<<random.IntN(3), []time.Duration{time.Second, 100_003 * time.Microsecond}[seed%2]
			s := memstore.New(memstore.WithMaxBytes(4<<10 + random.Int64N(int64(keys)*300)))
			limits := []store.Limit{store.SlidingWindow(20, window), store.SlidingWindow(90, window), store.SlidingLog(70, window)}
			history := make([][]*served, keys)
			var unsettled []open
			for step := range 4000 {
				time.Sleep(time.Duration(random.Int64N(window.Microseconds()/int64(keys)/12)) * time.Microsecond)
				key := random.IntN(keys)
				ch := charge(strconv.Itoa(key), limits[key%len(limits)])
				ch.Cost, ch.Provisional = 1+random.IntN(3), random.IntN(5) == 0
				if age := time.Duration(random.Int64N(window.Microseconds())) * time.Microsecond; random.IntN(8) == 0 && apply(s, store.Peek, ch).Remaining > 0 {
					apply(s, store.Settle, store.Charge{Rule: ch.Rule, Key: ch.Key, Limit: ch.Limit, Final: 1, Age: age})
					history[key] = append(history[key], &served{time.Now().Add(-age), 1})
				}
				if ch = apply(s, store.Take, ch); ch.Taken {
					history[key] = append(history[key], &served{time.Now(), ch.Cost})
					if ch.Provisional {
						unsettled = append(unsettled, open{ch, history[key][len(history[key])-1]})
					}
				}
				if s.Report(t.Context()).Evictions > 0 {
					return
				}
				least, most := 0, 0
				for _, h := range history[key] {
					if time.Since(h.at) < window {
						least += h.cost
					}
					if time.Since(h.at) < 2*window {
						most += h.cost
					}
				}
				held := ch.Limit.Count() - ch.Remaining
				if held < least || held > most {
					t.Fatalf("seed %d, step %d: %v holds %d, want %d to %d", seed, step, ch.Limit, held, least, most)
				}
				late += min(held-least, 1)
				if len(unsettled) > 5 {
					o := unsettled[0]
					unsettled, o.charge.Final = unsettled[1:], random.IntN(o.charge.Cost+1)
					if apply(s, store.Settle, o.charge); time.Since(o.served.at) < window { // a later one gives nothing back
						o.served.cost = o.charge.Final
					}
				}
			}
		})
	}
	if late < 20_000 {
		t.Errorf("only %d answers were late: memory was hardly short", late)
	}
}

func TestDebtOutlivesCoarsening(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, ch := memstore.New(memstore.WithMaxBytes(64<<10)), charge("debtor", store.SlidingWindow(40, time.Minute))
		var last store.Charge
		for range 40 {
			time.Sleep(time.Second)
			last = apply(s, store.Take, ch)
		}
		last.Final = 51
		apply(s, store.Settle, last)
		exact := time.Now().Add(apply(s, store.Peek, ch).RetryAfter)
		flood{store.FixedWindow(9, time.Hour), 650, 2}.hit(s)
		wait := apply(s, store.Peek, ch).RetryAfter
		if late := time.Now().Add(wait).Sub(exact); late <= 0 || late > time.Minute {
			t.Errorf("allowance returns %v late", late)
		}
		time.Sleep(wait - time.Microsecond)
		early := passes(s, ch, 1)
		time.Sleep(time.Microsecond)
		if got := passes(s, ch, 40); early != 0 || got != 20 { // two marks are left: 30 units go, and the last 10 of debt come
			t.Errorf("%d passed before the wait was over and %d after, want 0 and 20", early, got)
		}
	})
}
