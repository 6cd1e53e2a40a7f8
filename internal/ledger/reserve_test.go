package ledger_test

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/store"
)

// A sale is one run of a fleet with reserves, on one counter that fails closed.
type sale struct {
	*server
	limit          store.Limit
	lasting        bool
	stalls, crash  bool
	passed, denied []admission // need the server's lock
}

// Instances with uneven traffic draw on reserves, through stalls and crashes. The
// fleet may never be over the limit, nor refuse while a running instance holds a rest.
func TestSimulationWithReserves(t *testing.T) {
	calls, requests := 0, 0
	for seed := range uint64(*seeds / 5) {
		synctest.Test(t, func(t *testing.T) {
			s, links := runSale(rand.New(rand.NewPCG(seed, 3)))
			if problem := s.check(); problem != "" {
				t.Errorf("seed %d: %v, stalls %v, crash %v: %s", seed, s.limit, s.stalls, s.crash, problem)
			}
			requests += len(s.passed)
			for _, l := range links {
				calls += l.calls
			}
		})
	}
	if t.Logf("%d calls for %d requests that passed", calls, requests); calls > requests*3/4 {
		t.Error("the reserves are hardly used")
	}
}

func runSale(random *rand.Rand) (*sale, []*link) {
	s := &sale{server: newServer(), lasting: random.IntN(2) == 0, stalls: random.IntN(3) == 0, crash: random.IntN(3) == 0}
	n, window := 4000+random.IntN(4000), time.Duration(1000+random.IntN(1000))*time.Millisecond
	limits := []store.Limit{store.SlidingWindow(n, window), store.TokenBucket(n/2, window, n)}
	if s.lasting {
		limits = []store.Limit{store.SlidingWindow(n, 3000*day), store.FixedWindow(n, 3000*day), store.TokenBucket(n, 3000*day, n)}
	}
	s.limit = limits[random.IntN(len(limits))]
	k := 2 + random.IntN(2)
	var links []*link
	var ledgers []*ledger.Ledger
	var running sync.WaitGroup
	for range k {
		c, l := config(slog.DiscardHandler, k), s.link()
		c.Reserves, l.latency = true, func() time.Duration { return 150 * time.Microsecond }
		in := ledger.New(l, c)
		links, ledgers = append(links, l), append(ledgers, in)
		own := rand.New(rand.NewPCG(random.Uint64(), 4))
		running.Go(func() { s.shop(in, own) })
	}
	for range 3 {
		time.Sleep(time.Duration(random.IntN(700)) * time.Millisecond)
		if s.stalls {
			links[random.IntN(k)].fail(1+fault(random.IntN(int(faults-1))), time.Duration(random.IntN(400))*time.Millisecond)
		}
	}
	if s.crash {
		links[0].fail(refusing, 100*365*day)
	}
	running.Wait()
	time.Sleep(5 * time.Second)
	for _, in := range ledgers {
		_ = in.Close()
	}
	time.Sleep(time.Hour)
	return s, links
}

// shop asks in bursts of different paces, with pauses that leave blocks unused.
func (s *sale) shop(in *ledger.Ledger, random *rand.Rand) {
	for start := time.Now(); time.Since(start) < 4*time.Second; time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond) {
		gap := time.Duration(10<<random.IntN(7)) * time.Microsecond
		for range random.IntN(1500) {
			var r ledger.Request
			*r.Add(ledger.Terms{Failure: ledger.FailClosed}) = store.Charge{Rule: "r", Key: "k", Limit: s.limit, Cost: 1}
			began := time.Now()
			err := in.Decide(context.Background(), store.Take, &r)
			s.mu.Lock()
			if a := (admission{began, time.Now(), 1}); err == nil && allFit(r.Charges) {
				s.passed = append(s.passed, a)
			} else if err == nil {
				s.denied = append(s.denied, a)
			}
			s.mu.Unlock()
			time.Sleep(gap)
		}
	}
}

func (s *sale) check() (problem string) {
	n, window := s.limit.Capacity(), s.limit.Window()
	slices.SortFunc(s.passed, func(a, b admission) int { return a.began.Compare(b.began) })
	// A request passed at some time within its call, so the few slow ones are left out.
	const quick = 400 * time.Microsecond
	timed := slices.DeleteFunc(slices.Clone(s.passed), func(a admission) bool { return !s.lasting && a.ended.Sub(a.began) > quick })
	level, pace := 0.0, float64(s.limit.Count())/float64(window)
	for i, a := range timed {
		level = max(level-pace*float64(a.began.Sub(timed[max(i-1, 0)].began)), 0) + 1
		switch bucket := s.limit.Algorithm() == store.AlgTokenBucket; {
		case bucket && level-pace*float64(quick) > float64(n)+1e-3:
			return "more than the burst passed"
		case !bucket && i >= n && a.began.Add(quick).Sub(timed[i-n].began) < window:
			return "more than the limit passed in one window"
		}
	}
	if !s.lasting {
		return ""
	}
	if len(s.denied) > 0 && !s.stalls {
		served, _ := slices.BinarySearchFunc(s.passed, s.denied[0].ended, func(a admission, t time.Time) int { return a.began.Compare(t.Add(1)) })
		if lost := n - served; lost > 0 && (!s.crash || lost > n/64) {
			return "a request was refused while allowance was unused"
		}
	}
	ch := store.Charge{Rule: "r", Digest: store.DigestOf("k"), Limit: s.limit, Hold: time.Second}
	if s.run(nil, store.Settle, []store.Charge{ch}); !s.crash && s.lastUsed != len(s.passed) {
		return "the store does not hold what was served"
	}
	return ""
}

func withReserves(t *testing.T, k int, l store.Limit, f func(*testing.T, fleet)) {
	t.Helper()
	withFleet(t, k, store.Charge{Limit: l, Ban: time.Hour, StartsBan: true}, f, func(c *ledger.Config) { c.Reserves = true })
}

// stream asks once every 100 µs.
func (n *node) stream(tries int) {
	for range tries {
		n.passes("k", 1)
		time.Sleep(100 * time.Microsecond)
	}
}

func TestOnlyABusyKeyOfALargeLimitHasAReserve(t *testing.T) {
	for _, c := range []struct {
		limit store.Limit
		gap   time.Duration
		local bool
	}{
		{store.SlidingWindow(1e7, day), 0, true},
		{store.SlidingWindow(1e7, day), 2 * time.Second, false},
		{store.SlidingWindow(200, day), 0, false},
		{store.SlidingLog(10_000, day), 0, false},
	} {
		withReserves(t, 1, c.limit, func(t *testing.T, f fleet) {
			for range 150 {
				f[0].stream(1)
				time.Sleep(c.gap)
			}
			if calls := f[0].link.callCount(); c.local && calls > 15 || !c.local && calls != 150 {
				t.Errorf("%v, every %v: %d calls for 150 requests", c.limit, c.gap, calls)
			}
		})
	}
}

func TestAReserveOutlastsAStallAndGoesBackWithinASecond(t *testing.T) {
	withReserves(t, 1, store.FixedWindow(1e7, day), func(t *testing.T, f fleet) {
		f[0].mode = ledger.FailClosed
		f[0].stream(1000)
		f.fail(stalled, 100*time.Millisecond)
		start := time.Now()
		equal(t, "passed in the stall", f[0].passes("k", 20), 20)
		equal(t, "waited", time.Since(start), 0)
		equal(t, "reserved", f.used("k") > 1020, true)
		time.Sleep(time.Second)
		equal(t, "counted", f.used("k"), 1020)
	})
}

// keysOfOnePage returns keys whose reserves are renewed together.
func keysOfOnePage(n int) (keys []string) {
	for i := 0; len(keys) < n; i++ {
		if key := strconv.Itoa(i); store.DigestOf(key)[0] == 0 {
			keys = append(keys, key)
		}
	}
	return keys
}

func TestSlowKeysShareTheCallsThatRenewThem(t *testing.T) {
	keys := keysOfOnePage(40)
	withReserves(t, 2, store.FixedWindow(1e7, day), func(t *testing.T, f fleet) {
		rounds := func(n int, keys []string) (passed int) {
			for range n {
				for _, key := range keys {
					passed += f[0].passes(key, 1)
				}
				time.Sleep(100 * time.Millisecond)
			}
			return passed
		}
		rounds(20, keys)
		before := f[0].link.callCount()
		equal(t, "passed", rounds(50, keys), 2000)
		if calls := f[0].link.callCount() - before; calls > 60 {
			t.Errorf("%d calls for 2,000 requests", calls)
		}

		// A block that is refused spoils its order, but not the other keys' reserves.
		f[1].Ban(t.Context(), "r", keys[0], time.Hour)
		before = f[0].link.callCount()
		equal(t, "passed beside a ban", rounds(9, keys[1:]), 9*39)
		equal(t, "verdict", f[0].answer(keys[0]).Verdict, store.Banned)
		rounds(21, keys[1:])
		if calls := f[0].link.callCount() - before; calls > 150 {
			t.Errorf("%d calls for 1,170 requests beside a ban", calls)
		}

		time.Sleep(900 * time.Millisecond) // a second after the last request
		for _, key := range keys[1:] {
			equal(t, "counted", f.used(key), 100)
		}
	})
}

func TestABanReachesAReserveWithinASecond(t *testing.T) {
	withReserves(t, 2, store.FixedWindow(1e7, day), func(t *testing.T, f fleet) {
		f[0].stream(1000)
		f[1].Ban(t.Context(), "r", "k", time.Hour)
		f[0].stream(10_000)
		equal(t, "verdict", f[0].answer("k").Verdict, store.Banned)
	})
}

func TestCloseGivesReservesBack(t *testing.T) {
	withReserves(t, 1, store.FixedWindow(1e7, day), func(t *testing.T, f fleet) {
		f[0].stream(1000)
		_ = f[0].Close()
		equal(t, "counted", f.used("k"), 1000)
	})
}

func TestCloseWaitsForABlockThatIsOnItsWay(t *testing.T) {
	withReserves(t, 1, store.FixedWindow(1e7, day), func(t *testing.T, f fleet) {
		served := 0
		for ; f.used("k") <= served; served++ { // until the first block is there
			f[0].passes("k", 1)
		}
		served += f[0].passes("k", 20) // which orders the second
		_ = f[0].Close()
		equal(t, "counted", f.used("k"), served)
		equal(t, "errors logged", f[0].logged("ERROR"), 0)
	})
}
