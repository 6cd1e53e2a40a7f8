package ledger_test

import (
	"testing"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/store"
)

func TestAnOutageGivesEachInstanceItsPartOfWhatWasLeft(t *testing.T) {
	for _, c := range []struct {
		name            string
		n, used, k      int
		shared, allKnow bool
		want            int
	}{
		{"all is spent", 1000, 1000, 10, false, true, 0},
		{"all of a shared limit is spent", 1000, 1000, 10, true, true, 0},
		{"one login is left", 5, 4, 10, false, true, 10},
		{"one instance knows of the logins", 5, 4, 10, false, false, 10},
		{"most is left", 1000, 100, 3, true, true, 900},
		{"a key that nobody has seen", 100, 0, 4, false, false, 100},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachLimit(t, c.n, 300*day, func(t *testing.T, l store.Limit) {
				withFleet(t, c.k, store.Charge{Limit: l, Shared: c.shared}, func(t *testing.T, f fleet) {
					f[0].passes("k", c.used)
					for i := 0; c.allKnow && i < c.k; i++ {
						_, _ = f[i].take("k", 0)
					}
					f.fail(refusing, time.Minute)
					time.Sleep(2 * time.Second) // past any remembered refusal
					equal(t, "admitted", f.passes("k", c.n), c.want)
					f.mend()
					time.Sleep(time.Second)
					equal(t, "counted afterwards", f.used("k"), c.used+c.want)
				})
			})
		})
	}
}

func TestAClientThatKeepsToThePaceIsNeverRefused(t *testing.T) {
	eachLimit(t, 60, time.Minute, func(t *testing.T, l store.Limit) {
		withFleet(t, 10, store.Charge{Limit: l}, func(t *testing.T, f fleet) {
			for i := range 400 {
				if i == 130 {
					f.fail(refusing, 200*time.Second)
				}
				if got := f[0].answer("k"); got.Verdict != store.Fits {
					t.Fatalf("request %d: %+v", i, got)
				}
				time.Sleep(1010 * time.Millisecond)
			}
		})
	})
}

func TestALongOutageAddsThePaceOrAPartOfWhatComesBack(t *testing.T) {
	for shared, want := range map[bool]int{false: 25 + 50, true: 25 + 12} {
		withFleet(t, 4, store.Charge{Limit: store.TokenBucket(100, 100*time.Second, 100), Shared: shared}, func(t *testing.T, f fleet) {
			f.fail(refusing, time.Hour)
			passed := f[0].passes("k", 100)
			for range 50 {
				time.Sleep(time.Second)
				passed += f[0].passes("k", 5)
			}
			if passed < want || passed > want+1 {
				t.Errorf("shared %v: %d passed in 50 s, want %d", shared, passed, want)
			}
		})
	}
}

func TestAFullSharedWindowKeepsItsPaceInAnOutage(t *testing.T) {
	withFleet(t, 3, store.Charge{Limit: store.SlidingWindow(60, time.Minute), Shared: true}, func(t *testing.T, f fleet) {
		passed := 0
		for i := range 120 {
			if i == 60 {
				f.fail(refusing, time.Hour)
			}
			passed += f[i%3].passes("", 1)
			time.Sleep(1010 * time.Millisecond)
		}
		equal(t, "admitted", passed, 120)
	})
}

func TestASpentKeyStaysSoUntilItsOwnTime(t *testing.T) {
	withFleet(t, 2, store.Charge{Limit: store.SlidingWindow(2, time.Hour)}, func(t *testing.T, f fleet) {
		f[0].passes("k", 1)
		time.Sleep(50 * time.Minute)
		f[0].passes("k", 1)
		equal(t, "on the other instance", f[1].answer("k").Verdict, store.Exceeded)
		f.fail(refusing, time.Hour)
		time.Sleep(time.Minute)
		wait := f[1].answer("k").RetryAfter
		equal(t, "the wait", wait.Round(time.Second), 9*time.Minute)
		time.Sleep(wait - time.Microsecond)
		equal(t, "just before it", f[1].passes("k", 2), 0)
		time.Sleep(time.Microsecond)
		equal(t, "at it", f[1].passes("k", 2), 1)
	})
}

func TestAShareAdmitsOneRequestWhoseCostFits(t *testing.T) {
	eachLimit(t, 100, day, func(t *testing.T, l store.Limit) {
		for _, shared := range []bool{false, true} {
			withFleet(t, 10, store.Charge{Limit: l, Shared: shared}, func(t *testing.T, f fleet) {
				f.fail(refusing, time.Minute)
				for _, want := range []store.Verdict{store.Fits, store.Exceeded} {
					r, _ := f[0].take("k", 40)
					equal(t, "verdict", r.Charges[0].Verdict, want)
					equal(t, "the wait for a store that may soon be back", r.Charges[0].RetryAfter <= 10*time.Second, true)
				}
			})
		}
	})
}

func TestOutagesInARowGiveOneShare(t *testing.T) {
	withFleet(t, 4, store.Charge{Limit: store.SlidingWindow(100, day)}, func(t *testing.T, f fleet) {
		passed := 0
		for range 3 {
			f[0].link.fail(refusing, time.Second)
			passed += f[0].passes("k", 100)
			time.Sleep(2 * time.Second)
		}
		equal(t, "admitted", passed, 25)
	})
}

func TestTheFirstInstanceBackDoesNotGetWhatTheOthersServed(t *testing.T) {
	withFleet(t, 3, store.Charge{Limit: store.SlidingWindow(90, day), Shared: true}, func(t *testing.T, f fleet) {
		f.fail(refusing, 1200*time.Millisecond)
		f[0].link.fail(refusing, time.Second)
		passed := 0
		for range 300 {
			passed += f.passes("", 3)
			time.Sleep(10 * time.Millisecond)
		}
		equal(t, "admitted", passed, 90)
	})
}

func TestOnlyARealExcessBansInAnOutage(t *testing.T) {
	rule := store.Charge{Limit: store.SlidingWindow(4, time.Minute), Ban: time.Hour, StartsBan: true}
	withFleet(t, 2, rule, func(t *testing.T, f fleet) {
		f[0].passes("bot", 4)
		f.fail(refusing, time.Second)
		equal(t, "within the share", f[0].passes("user", 2), 2)
		equal(t, "past the share", f[0].answer("user").Verdict, store.Exceeded)
		equal(t, "past the limit", f[0].answer("bot").Verdict, store.Banned)
		time.Sleep(2 * time.Minute)
		equal(t, "afterwards, on another instance", [...]store.Verdict{f[1].answer("user").Verdict, f[1].answer("bot").Verdict}, [...]store.Verdict{store.Fits, store.Banned})
	})
}

func TestAnEstimateInAnOutageIsNotSpent(t *testing.T) {
	rule := store.Charge{Limit: store.SlidingWindow(2, day), Ban: time.Hour, StartsBan: true, Provisional: true}
	withFleet(t, 1, rule, func(t *testing.T, f fleet) {
		f.fail(refusing, time.Minute)
		r, _ := f[0].take("k", 2)
		got := f[0].answer("k")
		equal(t, "while it is open", [...]any{got.Verdict, got.RetryAfter}, [...]any{store.Unsettled, time.Second})
		f[0].settle(r, 0)
		equal(t, "once it has come back", f[0].passes("k", 3), 2)
	})
}

func TestAQueueKeepsItsPaceInAnOutage(t *testing.T) {
	withFleet(t, 2, store.Charge{Limit: store.LeakyBucket(10, time.Second, 5), Shared: true, MaxWait: time.Hour}, func(t *testing.T, f fleet) {
		f.fail(refusing, time.Minute)
		for turn := range 3 {
			equal(t, "the delay", f[0].answer("").Delay, time.Duration(turn)*200*time.Millisecond)
		}
		equal(t, "past its half of the places", f[0].answer("").Verdict, store.QueueFull)
	})
}

func TestWhatFailsOpenIsStillCharged(t *testing.T) {
	withFleet(t, 2, store.Charge{Limit: store.SlidingWindow(10, day), Ban: time.Hour, StartsBan: true}, func(t *testing.T, f fleet) {
		f[0].mode = ledger.FailOpen
		f.fail(refusing, time.Second)
		equal(t, "admitted", f[0].passes("k", 25), 25)
		time.Sleep(2 * time.Second)
		equal(t, "counted, with the debt", f.used("k"), 25)
	})
}
