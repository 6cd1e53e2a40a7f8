package ledger_test

import (
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/store"
)

// Instances hear of each other's estimates, and some then fall silent. After a restart
// at any moment, the quota must hold what was served and nothing else.
func TestEstimatesAcrossARestartSimulation(t *testing.T) {
	for seed := range uint64(*seeds) {
		random := rand.New(rand.NewPCG(seed, 5))
		upTo := func(r *rand.Rand, d time.Duration) time.Duration { return time.Duration(r.Int64N(int64(d))) }
		withFleet(t, 2+random.IntN(3), store.Charge{Limit: store.Monthly(1e6), Provisional: true}, func(t *testing.T, f fleet) {
			var served atomic.Int64
			var running sync.WaitGroup
			for _, n := range f {
				delays := rand.New(rand.NewPCG(random.Uint64(), 6))
				n.link.latency = func() time.Duration {
					n.mu.Lock()
					defer n.mu.Unlock()
					return time.Microsecond + upTo(delays, 8*time.Millisecond)
				}
				for range 3 {
					own := rand.New(rand.NewPCG(random.Uint64(), 7))
					running.Go(func() {
						for range own.IntN(10) {
							r, err := n.take("k", 100)
							equal(t, "admitted", err == nil && allFit(r.Charges), true)
							time.Sleep(upTo(own, 200*time.Millisecond))
							final := own.IntN(130)
							n.settle(r, final)
							served.Add(int64(final))
						}
					})
				}
			}
			time.Sleep(upTo(random, time.Second))
			f.fail(refusing, 50*time.Millisecond)
			time.Sleep(25 * time.Millisecond)
			f[0].link.restart()
			running.Wait()
			time.Sleep(5 * time.Second)
			equal(t, "counted with seed "+strconv.FormatUint(seed, 10), f.used("k"), int(served.Load()))
		})
	}
}

func TestARememberedEstimateDoesNotUseUpAQuota(t *testing.T) {
	eachFault(t, func(t *testing.T, how fault) {
		withFleet(t, 2, store.Charge{Limit: store.Monthly(1000), Provisional: true}, func(t *testing.T, f fleet) {
			long, _ := f[1].take("k", 900)
			short, _ := f[0].take("k", 100)
			f[0].settle(short, 100)
			f[1].settle(long, 10)
			f.fail(how, time.Minute)
			got := f[0].answer("k")
			equal(t, "verdict", got.Verdict, store.Unsettled)
			equal(t, "wait", got.RetryAfter, store.BusyHint)
			more, _ := f[0].take("k", 901)
			equal(t, "more than the estimate would leave", more.Charges[0].Verdict, store.QuotaUsedUp)
		})
	})
}
