package redisstore_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
)

// A subject is one counter of a store on a fake clock.
type subject struct {
	*testing.T
	store   *redisstore.Store
	advance func(time.Duration)
	limit   store.Limit
}

func newSubject(t *testing.T, client *redis.Client, limit store.Limit) *subject {
	s, advance := onFakeClock(client)
	return &subject{t, s, advance, limit}
}

// apply returns the last of the charges, which all go to the counter.
func (s *subject) apply(op store.Op, charges ...store.Charge) store.Charge {
	s.Helper()
	for i := range charges {
		ch := &charges[i]
		if ch.Rule, ch.Key, ch.MaxWait = "api", "ann", 100*time.Hour; ch.Limit == (store.Limit{}) {
			ch.Limit = s.limit
		}
	}
	must(s.T, s.store.ApplyWithin(s.Context(), patience, op, charges))
	return charges[len(charges)-1]
}

func (s *subject) take(cost int) store.Charge { return s.apply(store.Take, store.Charge{Cost: cost}) }

// restore says what was known a minute ago.
func (s *subject) restore(cost int, age time.Duration) store.Charge {
	return s.apply(store.Restore, store.Charge{Cost: cost, Age: age, Known: time.Minute})
}

func (s *subject) holds(want int, when string) {
	s.Helper()
	if got := s.apply(store.Peek, store.Charge{Cost: 1}).Used; got != want {
		s.Fatalf("%v holds %d %s, want %d", s.limit, got, when, want)
	}
}

func (s *subject) reset(want bool) {
	s.Helper()
	if found, err := s.store.Reset(s.Context(), "api", "ann"); found != want || err != nil {
		s.Fatalf("%v: Reset returned %t, %v, want %t", s.limit, found, err, want)
	}
}

func TestRestore(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	for name, check := range map[string]func(*subject){
		"instances do not add up, and new traffic does": func(s *subject) {
			s.take(1)
			s.apply(store.Settle, store.Charge{Final: 2, Age: 20 * time.Minute})
			s.restore(4, 10*time.Minute)
			s.advance(time.Second)
			s.take(1)
			s.restore(3, 9*time.Minute)
			if got := s.restore(5, 11*time.Minute); got.Used != 9 || got.ResetAfter <= 0 {
				s.Errorf("%v: got %+v, want 9 used", s.limit, got.Result)
			}
			s.holds(9, "after three instances")
		},
		"what exceeds the limit is debt": func(s *subject) {
			s.restore(25, time.Minute)
			s.restore(25, time.Minute)
			s.holds(25, "in debt")
		},
		"a counter that survived is only raised": func(s *subject) {
			s.take(3)
			s.advance(2 * time.Minute)
			s.restore(2, 2*time.Minute)
			s.holds(3, "after a Restore of less")
			s.restore(7, 2*time.Minute)
			s.restore(7, 2*time.Minute)
			s.holds(7, "after a Restore of more")
		},
		"knowledge from before a Reset is ignored": func(s *subject) {
			s.reset(false)
			s.advance(30 * time.Second)
			s.restore(4, time.Minute)
			s.apply(store.Settle, store.Charge{Final: 2, Age: 31 * time.Second})
			s.holds(0, "after a Reset")
			s.apply(store.Settle, store.Charge{Final: 2, Age: 29 * time.Second})
			s.holds(2, "of what was served since")
			s.reset(true)
			s.advance(time.Second)
			s.reset(false)
		},
		"a lost Reset is replayed over older knowledge alone": func(s *subject) {
			lost := s.apply(store.Peek, store.Charge{}).Receipt
			replay := func() { must(s.T, s.store.ReplayReset(s.Context(), "api", "ann", lost)) }
			s.advance(time.Second)
			s.restore(4, time.Minute)
			replay()
			s.holds(0, "after the replay")
			s.take(1)
			replay()
			s.restore(4, time.Minute)
			s.holds(1, "after a second replay")
			lost++
			replay()
			s.holds(1, "with nothing restored")
		},
		"a ban comes back": func(s *subject) {
			ban := store.Charge{Limit: store.Unlimited(), Ban: time.Hour, Known: time.Minute}
			s.take(2)
			s.apply(store.Restore, ban, ban)
			if got := s.apply(store.Take, store.Charge{Cost: 99, Ban: time.Second}); got.BanLeft != time.Hour || got.Used != 2 {
				s.Errorf("%v: got %+v, want an hour's ban and 2 used", s.limit, got.Result)
			}
			s.reset(true)
			s.apply(store.Restore, ban)
			if got := s.apply(store.Take, store.Charge{Cost: 1, Ban: time.Second}); !got.Taken {
				s.Errorf("%v: after a Reset: %+v", s.limit, got.Result)
			}
		},
		"a charge from before the loss is refunded once": func(s *subject) {
			before := store.Charge{Cost: 4, Final: 1, Result: s.apply(store.Peek, store.Charge{}).Result}
			s.advance(time.Second)
			s.take(1)
			s.restore(6, 5*time.Minute)
			s.apply(store.Settle, before)
			s.restore(6, 5*time.Minute)
			if s.limit.Algorithm() == store.AlgLeakyBucket {
				s.holds(7, "with later turns given")
			} else {
				s.holds(4, "after the refund")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, limit := range append(everyLimit(10)[:3], store.TokenBucket(10, 1000*time.Hour, 10), store.LeakyBucket(10, 100*time.Hour, 9)) {
				check(newSubject(t, client, limit))
			}
		})
	}
}

func TestRestoredWindowEndsAtItsOwnTime(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	for _, limit := range everyLimit(10)[:3] {
		s := newSubject(t, client, limit)
		s.take(1)
		s.restore(9, 40*time.Minute)
		if got := s.take(9); got.RetryAfter != 20*time.Minute {
			t.Errorf("%v: got %+v, want a wait of 20 minutes", limit, got.Result)
		}
	}
}

// For each age, a sliding counter holds the most that any instance knew of.
func TestRestoresOfASlidingCounterMakeTheirMaximum(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 3))
		s := newSubject(t, client, everyLimit(64)[seed%2])
		var most [60]int // by age in minutes
		for range 1 + random.IntN(5) {
			var charges []store.Charge
			for age, cost := random.IntN(30), 0; age < len(most); age += 5 + random.IntN(20) {
				cost += 1 + random.IntN(5)
				charges = append(charges, store.Charge{Cost: cost, Age: time.Duration(age) * time.Minute, Known: time.Second})
				for older := age; older < len(most); older++ {
					most[older] = max(most[older], cost)
				}
			}
			s.apply(store.Restore, charges...)
		}
		for age := len(most) - 1; age >= 0; age-- {
			s.holds(most[age], "that is no older than "+(time.Duration(age)*time.Minute).String())
			s.advance(time.Minute)
		}
	}
}

func TestSettleMayNameACounterSeveralTimes(t *testing.T) {
	t.Parallel()
	s := newSubject(t, redistest.Start(t).Client(), store.SlidingWindow(10, time.Hour))
	first := s.take(4)
	charges := []store.Charge{first, {Final: 12, Age: time.Minute}, {Final: 1}}
	s.apply(store.Settle, charges...)
	for i, want := range []int{0, 12, 13} {
		if ch := charges[i]; ch.Used != want || ch.Receipt == 0 || (ch.ResetAfter > 0) != (want > 0) {
			t.Errorf("charge %d: got %+v, want %d used", i, ch.Result, want)
		}
	}
	byDigest := []store.Charge{{Rule: "api", Digest: store.DigestOf("ann"), Limit: s.limit, Cost: 1}}
	if must(t, s.store.ApplyWithin(t.Context(), patience, store.Peek, byDigest)); byDigest[0].Used != 13 {
		t.Errorf("by its digest: got %+v", byDigest[0].Result)
	}
}
