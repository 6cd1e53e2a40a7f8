// Package storetest checks that a [store.Store] keeps its contract.
//
// Call one of the Run functions from a test, according to where the store gets
// its time. Each check is a subtest. The checks run side by side under rule
// names of their own, so newStore may be called from several goroutines, may
// return the same store every time, and must not empty a shared database.
//
// A store may leave quotas out, if it fails their charges with an error.
package storetest

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/store"
)

const (
	// A tick is the unit of time in which the checks are written.
	fakeTick      = time.Second
	firstRealTick = 100 * time.Millisecond
	lastRealTick  = 16 * firstRealTick
	checksAtOnce  = 8
)

// Run checks a store that has only a real clock. It sleeps, several seconds
// in all, allows half of a 100 ms tick in each time that the store reports, and
// leaves out the checks that need exact microseconds. A check that fails after
// the store or the machine was slower than that is repeated with a longer tick.
func Run(t *testing.T, newStore func(*testing.T) store.Store) {
	t.Helper()
	inexact := slices.DeleteFunc(checks(), func(c check) bool { return c.exact })
	each(t, inexact, func(t *testing.T, c check) {
		subject := newStore(t)
		for tick := firstRealTick; ; tick *= 2 {
			s := newScene(t.Context(), subject, tick, nil)
			failure := s.play(c)
			if failure == nil || !s.late || tick == lastRealTick {
				report(t, failure)
				return
			}
			t.Logf("too slow for a tick of %v: %v", tick, failure)
		}
	})
}

// RunWithClock checks a store whose clock stands still until advance moves it
// forward, and must be exact to the microsecond. Each call of newStore must
// give a store with a clock of its own.
func RunWithClock(t *testing.T, newStore func(*testing.T) (s store.Store, advance func(time.Duration))) {
	t.Helper()
	each(t, checks(), func(t *testing.T, c check) {
		subject, advance := newStore(t)
		report(t, newScene(t.Context(), subject, fakeTick, advance).play(c))
	})
}

// RunInBubble is [RunWithClock] for a store that reads package time and does no
// I/O. It calls newStore inside a new [synctest] bubble for each check.
func RunInBubble(t *testing.T, newStore func(*testing.T) store.Store) {
	t.Helper()
	each(t, checks(), func(t *testing.T, c check) {
		synctest.Test(t, func(t *testing.T) {
			report(t, newScene(t.Context(), newStore(t), fakeTick, time.Sleep).play(c))
		})
	})
}

// each does without t.Parallel, which would return before the checks have run
// and let only as many sleep at once as there are cores.
func each(t *testing.T, list []check, run func(*testing.T, check)) {
	var group sync.WaitGroup
	turns := make(chan struct{}, checksAtOnce)
	for _, c := range list {
		turns <- struct{}{}
		group.Go(func() {
			defer func() { <-turns }()
			t.Run(c.name, func(t *testing.T) { run(t, c) })
		})
	}
	group.Wait()
}

func report(t *testing.T, failure error) {
	t.Helper()
	if failure != nil {
		t.Error(failure)
	}
}

// A check is one promise of the contract.
type check struct {
	name  string
	run   func(*scene)
	exact bool // needs a clock that stands still
}

func checks() []check {
	return slices.Concat(
		countingChecks(), windowChecks(), bucketChecks(), leakyChecks(), concurrentChecks(),
		changeChecks(), decisionChecks(), settleChecks(), lateChecks(), unsettledChecks(),
		quotaChecks(), banChecks(), identityChecks(), raceChecks(),
	)
}
