package core_test

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/memstore"
)

func waitN(ctx context.Context, p *core.Policy, key string, n int) func() string {
	return func() string { return resultOf(p.WaitN(ctx, key, n)) }
}

func TestWaitersGetTheTimesOfAReservation(t *testing.T) {
	for seed := range uint64(20) {
		onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
			rnd := rand.New(rand.NewPCG(seed, 0))
			burst := 1 + rnd.IntN(6)
			p, model := lim.Policy(keyed("r", core.TokenBucket(10, time.Second, burst))), rate.NewLimiter(10, burst)
			var calls sync.WaitGroup
			for range 40 {
				time.Sleep(time.Duration(rnd.IntN(20)) * 20 * time.Millisecond)
				synctest.Wait()
				start, cost, patience := time.Now(), 1+rnd.IntN(burst), time.Duration(10+rnd.IntN(100)*20)*time.Millisecond
				reservation := model.ReserveN(start, cost)
				want, late := reservation.Delay(), reservation.Delay() > patience
				if late {
					reservation.Cancel()
					want = 0
				}
				ctx := within(t, patience)
				calls.Go(func() {
					_, err := p.WaitN(ctx, "k", cost)
					if got := time.Since(start); (got-want).Abs() > 100*time.Microsecond || (err != nil) != late {
						t.Errorf("seed %d: got %v after %v; want it after %v, late: %v", seed, err, got, want, late)
					}
				})
				synctest.Wait()
			}
			calls.Wait()
		})
	}
}

func TestWaitersAreServedInOrderOnEveryWindow(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		for _, limit := range limits(core.PerMinute(3), core.SlidingLog(3, time.Minute), core.FixedWindow(3, time.Minute)) {
			p, costs := lim.Policy(keyed(limit.String(), limit)), []int{2, 3, 1, 1, 2, 1}
			results := arrive(len(costs), func() string {
				cost := costs[0]
				costs = costs[1:]
				return resultOf(p.WaitN(t.Context(), "k", cost))
			})
			equal(t, "one that cannot be in time", arrive(1, waitN(within(t, 3*time.Minute-time.Second), p, "k", 2))(), "exceeded 0s")
			equal(t, "one that can never fit", arrive(1, waitN(t.Context(), p, "k", 4))(), "can never fit 0s")
			last := arrive(1, waitN(within(t, 4*time.Minute+time.Second), p, "k", 1))
			equal(t, limit.String(), results(), "allowed 0s, allowed 1m0s, allowed 2m0s, allowed 2m0s, allowed 3m0s, allowed 3m0s")
			equal(t, "one that is just in time", last(), "allowed 4m0s")
		}
	})
}

func TestAWaiterThatLeavesGivesItsPlaceToThoseBehind(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(keyed("r", core.TokenBucket(1, time.Second, 10)))
		allowN(t, p, "k", 10)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(1500*time.Millisecond, cancel)
		costly, cheap := arrive(1, waitN(ctx, p, "k", 10)), arrive(2, waitN(t.Context(), p, "k", 1))
		equal(t, "results", costly()+", "+cheap(), "context canceled 1.5s, allowed 1.5s, allowed 2s")
	})
}

func TestAClientAtItsOwnLimitHoldsUpNobodyElse(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(keyed("user", core.PerHour(1)), core.Global("all", core.PerSecond(1)))
		allow(t, p, "first")
		greedy, other := arrive(2, waitN(t.Context(), p, "greedy", 1)), arrive(1, waitN(t.Context(), p, "other", 1))
		equal(t, "results", other()+", "+greedy(), "allowed 2s, allowed 1s, allowed 1h0m1s")
	})
}

func TestARefundWakesAWaiter(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(keyed("r", core.PerHour(10)))
		ticket := acquire(t, p, core.Call{Key: "k", Cost: 10})
		results := arrive(2, waitN(t.Context(), p, "k", 3))
		time.Sleep(time.Millisecond)
		must(t, ticket.Settle(4))
		equal(t, "results", results(), "allowed 1ms, allowed 1ms")
	})
}

func TestSlotsPassInOrderWithoutAPollAndOnlyTheFrontAsks(t *testing.T) {
	withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
		const n = 1000
		p := lim.Policy(core.Global("r", core.Concurrent(1)))
		held, served := acquire(t, p, core.Call{}), 0
		var calls sync.WaitGroup
		for i := range n {
			calls.Go(func() {
				must(t, p.Do(t.Context(), core.Call{Wait: true}, func(context.Context) error {
					equal(t, "served before", served, i)
					served++
					time.Sleep(time.Millisecond)
					return nil
				}))
			})
			synctest.Wait()
		}
		time.Sleep(time.Second)
		equal(t, "few calls while all wait", s.calls.Load() < 100, true)
		start := time.Now()
		held.Done()
		calls.Wait()
		equal(t, "time for all", time.Since(start), n*time.Millisecond)
		equal(t, "few calls for each", s.calls.Load() < 3*n+100, true)
	})
}

// A slowStore takes a round trip to answer.
type slowStore struct{ store.Store }

func (s slowStore) Apply(ctx context.Context, op store.Op, charges []store.Charge) error {
	time.Sleep(2 * time.Millisecond)
	defer time.Sleep(2 * time.Millisecond)
	return s.Store.Apply(ctx, op, charges)
}

func TestALineMovesFasterThanTheRoundTrip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newLimiter(t, core.WithStore(slowStore{memstore.New()})).Policy(keyed("r", core.PerSecond(1000)))
		allowN(t, p, "k", 1000)
		start := time.Now()
		equal(t, "allowed", strings.Count(arrive(1000, waitN(t.Context(), p, "k", 1))(), "allowed"), 1000)
		equal(t, "all in about a second", time.Since(start) < 1100*time.Millisecond, true)
	})
}

func TestNoInstanceStarvesAnother(t *testing.T) {
	for _, limit := range limits(core.Concurrent(1), core.TokenBucket(10, time.Second, 5), core.PerSecond(5)) {
		for _, s := range []func() store.Store{
			func() store.Store { return memstore.New() }, func() store.Store { return newFaultyStore() },
		} {
			synctest.Test(t, func(t *testing.T) {
				shared := core.WithStore(s())
				hog, other := newLimiter(t, shared).Policy(keyed("r", limit)), newLimiter(t, shared).Policy(keyed("r", limit))
				work := func(ctx context.Context, p *core.Policy, cost int) error {
					return p.Do(ctx, core.Call{Key: "k", Cost: cost, Wait: true}, func(context.Context) error {
						time.Sleep(70 * time.Millisecond)
						return nil
					})
				}
				ctx, stop := context.WithCancel(t.Context())
				var loops sync.WaitGroup
				var hogged atomic.Int64
				for range 2 {
					loops.Go(func() {
						for work(ctx, hog, 1) == nil {
							hogged.Add(1)
						}
					})
				}
				for range 5 {
					before := hogged.Load()
					time.Sleep(2 * time.Second)
					equal(t, limit.String()+": the busy instance goes on", hogged.Load() > before+4, true)
					equal(t, limit.String()+": the other's costly call", work(within(t, 3*time.Second), other, 5), nil)
				}
				stop()
				loops.Wait()
			})
		}
	}
}

func TestWaitersOnThreeInstancesKeepToTheSlots(t *testing.T) {
	server := redistest.Start(t)
	var calls sync.WaitGroup
	var running, tooMany atomic.Int64
	for range 3 {
		p := onRedis(t, server.Client(), "test").Policy(core.Global("r", core.Concurrent(10)))
		for range 500 {
			calls.Go(func() {
				equal(t, "error", p.Do(t.Context(), core.Call{Wait: true}, func(context.Context) error {
					defer running.Add(-1)
					if running.Add(1) > 10 {
						tooMany.Add(1)
					}
					time.Sleep(time.Millisecond)
					return nil
				}), nil)
			})
		}
	}
	calls.Wait()
	equal(t, "calls beyond the limit", tooMany.Load(), 0)
}
