package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/store"
)

func eachFault(t *testing.T, f func(*testing.T, fault)) {
	t.Helper()
	for how := refusing; how < faults; how++ {
		t.Run(fmt.Sprint("fault ", how), func(t *testing.T) { f(t, how) })
	}
}

func TestASettlementInAnOutageIsMadeOnce(t *testing.T) {
	eachFault(t, func(t *testing.T, how fault) {
		for _, final := range []int{9000, 100, 30, 0} {
			withFleet(t, 1, store.Charge{Limit: store.SlidingWindow(10_000, day), Provisional: true}, func(t *testing.T, f fleet) {
				r, _ := f[0].take("k", 100)
				f.fail(how, time.Second)
				f[0].settle(r, final)
				if r, _ = f[0].take("k", 2000); final == 9000 {
					equal(t, "a cost that no longer fits", r.Charges[0].Verdict, store.Exceeded)
				} else {
					f[0].settle(r, 0)
				}
				time.Sleep(3 * time.Second)
				equal(t, "counted", f.used("k"), final)
			})
		}
	})
}

func TestACallerWhoWasNotServedIsNotCharged(t *testing.T) {
	eachFault(t, func(t *testing.T, how fault) {
		withFleet(t, 1, store.Charge{Limit: store.SlidingWindow(5, day)}, func(t *testing.T, f fleet) {
			f[0].mode = ledger.FailClosed
			f.fail(how, 2*time.Second)
			equal(t, "admitted", f[0].passes("k", 5), 0)
			time.Sleep(3 * time.Second)
			equal(t, "counted", f.used("k"), 0)
		})
	})
}

func TestATurnThatWasInDoubtIsCountedOnce(t *testing.T) {
	eachFault(t, func(t *testing.T, how fault) {
		withFleet(t, 1, store.Charge{Limit: store.LeakyBucket(1, day, 4), MaxWait: time.Hour}, func(t *testing.T, f fleet) {
			f.fail(how, 200*time.Millisecond+timeout)
			equal(t, "admitted", f[0].passes("k", 1), 1)
			time.Sleep(3 * time.Second)
			equal(t, "counted", f.used("k"), 1)
		})
	})
}

func TestATurnThatCannotBeGivenBackPaysForTheOneThatWasServed(t *testing.T) {
	for range 20 { // a refund and a payment would race
		withFleet(t, 1, store.Charge{Limit: store.LeakyBucket(1, day, 4), MaxWait: time.Hour}, func(t *testing.T, f fleet) {
			f.fail(stalled, 200*time.Millisecond+timeout)
			equal(t, "admitted", f[0].passes("k", 1), 1)
			f.fail(refusing, time.Second)
			time.Sleep(3 * time.Second)
			equal(t, "counted", f.used("k"), 1)
			equal(t, "owed", f[0].Status().Owed, 0)
		})
	}
}

func TestADroppedClickFreesItsSlotInOneRoundTrip(t *testing.T) {
	withFleet(t, 1, store.Charge{Limit: store.Concurrent(1)}, func(t *testing.T, f fleet) {
		ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Microsecond) // while the reply is on its way
		defer cancel()
		var r ledger.Request
		*r.Add(ledger.Terms{}) = store.Charge{Rule: "r", Key: "k", Limit: store.Concurrent(1), Cost: 1}
		equal(t, "cancelled", errors.Is(f[0].Decide(ctx, store.Take, &r), context.DeadlineExceeded), true)
		time.Sleep(3 * time.Millisecond)
		equal(t, "the second click", f[0].answer("k").Verdict, store.Fits)
		equal(t, "degraded", f[0].Status().Degraded, false)
	})
}

func TestOnlyWhatStillLiesInItsWindowIsCharged(t *testing.T) {
	withFleet(t, 1, store.Charge{Limit: store.SlidingWindow(10, time.Minute)}, func(t *testing.T, f fleet) {
		f.fail(refusing, 90*time.Second)
		f[0].passes("k", 7)
		time.Sleep(time.Minute)
		f[0].passes("k", 3)
		time.Sleep(35 * time.Second)
		equal(t, "counted", f.used("k"), 3)
		time.Sleep(26 * time.Second)
		equal(t, "a window after they were served", f.used("k"), 0)
	})
}

func TestCloseSendsWhatIsOwedOrSaysWhatItGivesUp(t *testing.T) {
	withFleet(t, 2, store.Charge{Limit: store.SlidingWindow(100, day)}, func(t *testing.T, f fleet) {
		const secret = "sk_live_0123456789abcdefghij"
		f.fail(refusing, time.Hour)
		f.passes(secret, 7)
		f[1].passes("203.0.113.7", 2)
		equal(t, "owed", f[1].Status().Owed, 2)
		f[0].link.fail(sound, 0)
		_, _ = f[0].Close(), f[1].Close()
		equal(t, "counted", f.used(secret), 7)
		equal(t, "given up", [...]uint64{f[0].Status().GivenUp, f[1].Status().GivenUp}, [...]uint64{0, 9})
		digest := store.DigestOf(secret)
		equal(t, "the secret, shortened", f[1].logged(fmt.Sprintf("rule=r key=sk_live_…%x amount=7", digest[:3])), 1)
		equal(t, "the address", f[1].logged("rule=r key=203.0.113.7 amount=2"), 1)
	})
}

func TestAnEmptyStoreIsRefilled(t *testing.T) {
	eachLimit(t, 100, 300*day, func(t *testing.T, l store.Limit) {
		withFleet(t, 3, store.Charge{Limit: l, Ban: time.Hour, StartsBan: true}, func(t *testing.T, f fleet) {
			for _, key := range []string{"asked for at once", "left alone"} {
				f.passes(key, 20)
			}
			f[0].passes("bot", 101)
			f[0].link.restart()
			equal(t, "the first request after it", f[2].answer("asked for at once").Remaining, 39)
			time.Sleep(2 * time.Second)
			equal(t, "counted", [...]int{f.used("asked for at once"), f.used("left alone")}, [...]int{61, 60})
			equal(t, "on an instance that never saw the ban", f[1].answer("bot").BanLeft.Round(time.Minute), time.Hour)
			equal(t, "degraded", f[2].Status().Degraded, false)
		})
	})
}

func TestAPaymentThatARestartOvertakesIsCountedOnce(t *testing.T) {
	eachLimit(t, 100, 300*day, func(t *testing.T, l store.Limit) {
		withFleet(t, 3, store.Charge{Limit: l}, func(t *testing.T, f fleet) {
			f[0].link.lag = 2 * time.Second
			f.passes("k", 10)
			f.fail(refusing, time.Second)
			equal(t, "admitted", f.passes("k", 5), 15)
			f[0].link.restart()
			time.Sleep(10 * time.Second)
			equal(t, "counted", f.used("k"), 45)
		})
	})
}

func TestRestoredUsageLeavesAtItsOwnTime(t *testing.T) {
	withFleet(t, 1, store.Charge{Limit: store.SlidingWindow(10, time.Minute)}, func(t *testing.T, f fleet) {
		f[0].passes("k", 4)
		time.Sleep(30 * time.Second)
		f[0].passes("k", 3)
		f[0].link.restart()
		for _, want := range []int{7, 3, 0} {
			time.Sleep(21 * time.Second)
			equal(t, "counted", f.used("k"), want)
		}
	})
}

func TestWhatWasResetIsNeitherRestoredNorPaid(t *testing.T) {
	withFleet(t, 1, store.Charge{Limit: store.SlidingWindow(10, day)}, func(t *testing.T, f fleet) {
		f[0].passes("k", 4)
		f.fail(refusing, time.Second)
		f[0].passes("k", 2)
		_, _ = f[0].Reset(t.Context(), "r", "k", ledger.Terms{})
		f[0].link.restart()
		time.Sleep(3 * time.Second)
		equal(t, "counted", f.used("k"), 0)
	})
}

func heapBytes() int64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

// The cap and the keys are a sixty-fourth of the default and of a million.
const smallCap, manyKeys = 2 << 20, 15_625

func TestManyOwedCountersFitInTheCapAndArePaid(t *testing.T) {
	withFleet(t, 1, store.Charge{Limit: store.SlidingWindow(10, day)}, func(t *testing.T, f fleet) {
		f[0].SetMaxBytes(smallCap)
		f.fail(refusing, time.Hour)
		before := heapBytes()
		for i := range manyKeys {
			f[0].passes("customer-with-a-long-name-"+strconv.Itoa(i), 1)
		}
		if grown := heapBytes() - before; grown > smallCap*11/10 {
			t.Errorf("the heap has grown by %d bytes, with a cap of %d", grown, smallCap)
		}
		equal(t, "owed", f[0].Status().Owed, manyKeys)
		f.mend()
		time.Sleep(time.Second)
		for i := range manyKeys {
			if got := f.used("customer-with-a-long-name-" + strconv.Itoa(i)); got != 1 {
				t.Fatalf("key %d counts %d, want 1", i, got)
			}
		}
		equal(t, "a call was short", f[0].link.largest <= 300, true)
		time.Sleep(day + time.Minute)
		equal(t, "bytes held once all is idle", f[0].Report(t.Context()).Bytes, 0)
	})
}

func TestAFloodOfNewKeysPushesOutNoSpentOne(t *testing.T) {
	withFleet(t, 1, store.Charge{Limit: store.SlidingWindow(3, day)}, func(t *testing.T, f fleet) {
		f[0].SetMaxBytes(smallCap / 8)
		for i := range 100 {
			f[0].passes("spent"+strconv.Itoa(i), 3)
		}
		for _, how := range []fault{sound, refusing} {
			f.fail(how, time.Hour)
			for i := range manyKeys / 2 {
				f[0].passes(fmt.Sprint("flood", how, i), 1)
			}
		}
		for i := range 100 {
			equal(t, "a spent key passes", f[0].passes("spent"+strconv.Itoa(i), 1), 0)
		}
		status, report := f[0].Status(), f[0].Report(t.Context())
		equal(t, "within the cap", report.Bytes <= report.MaxBytes, true)
		equal(t, "owed or given up", status.Owed+int(status.GivenUp), manyKeys/2)
		equal(t, "lines in the log", f[0].logged("giving up"), 1001)
	})
}
