package e2e

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weir/weir/internal/redistest"
)

var soakLength = flag.Duration("soak", 0, "the least time that TestSoak lasts on each topology")

const (
	soakPatience = 20 * time.Second // for what takes a moment on an idle machine

	// Connections, tables and the variants of the script are made as they are needed.
	soakHeapSlack      = 4 << 20
	soakGoroutineSlack = 10

	// The dashboards' history fills for so long, by about so many bytes a second.
	soakHistory, soakHistoryBytes = 5 * time.Minute, 25_000
)

// TestSoak mixes every feature on five instances, one for each adapter. It runs
// in rounds of a few seconds. In each, traffic flows while limits change and
// Redis suffers a fault; then the fleet rests and is examined.
//
//	go -C e2e test -race -v -run TestSoak -timeout 25m -soak 10m
func TestSoak(t *testing.T) {
	redistest.Require(t)
	// One after the other, since each looks at the process's memory and goroutines.
	t.Run("single", func(t *testing.T) { soak(t, soakSingle) })
	t.Run("Cluster", func(t *testing.T) { soak(t, soakCluster) })
}

func soak(t *testing.T, start func(*testing.T) []*redistest.Server) {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() {
		soakEventually(t, func() error { return goleak.Find(before) })
	})
	f := soakNewFleet(t, start(t))

	var heap, goroutines []int
	began := time.Now()
	for round := 0; round < soakKinds || time.Since(began) < *soakLength || len(f.unseen()) > 0; round++ {
		if round >= 10*soakKinds && len(f.unseen()) > 0 {
			t.Fatalf("the traffic never brought about: %q", f.unseen())
		}
		f.round(round)
		f.tally.audit(t)
		f.checkPaid()
		f.checkBooks()
		f.checkAgreement()
		f.checkSlots(false)
		f.checkGuards()
		if t.Failed() {
			t.Fatalf("stopped in round %d", round)
		}
		bytes, n := f.atRest()
		bytes -= int(min(time.Since(began), soakHistory).Seconds() * soakHistoryBytes)
		heap, goroutines = append(heap, bytes), append(goroutines, n)
	}
	f.checkDashboards()
	soakEach(f.servers, (*redistest.Server).Kill)
	f.checkSlots(true)

	t.Logf("%d rounds, %d requests; the most of each bound that was used:\n%s", len(heap), f.requests.Load(), f.tally.peaks())
	soakCheckFlat(t, "bytes of heap, less history,", heap, soakHeapSlack)
	soakCheckFlat(t, "goroutines", goroutines, soakGoroutineSlack)
}

func (f *soakFleet) round(n int) {
	f.books.Store(soakNewBooks(n, f.tally.now()))
	ctx, stop := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	for worker := range soakWorkers {
		running.Go(func() { f.sendTraffic(ctx, soakRand(n, worker)) })
	}
	running.Go(func() { f.operate(ctx, soakRand(n, soakWorkers)) })
	running.Go(func() { f.topUp(ctx, soakRand(n, soakWorkers+1)) })
	running.Go(func() { f.watch(ctx, soakRand(n, soakWorkers+2)) })
	for i, in := range f.instances {
		running.Go(func() { in.visit(ctx, "visits", true) })
		running.Go(func() { in.visit(ctx, "calls", false) })
		running.Go(func() { in.meter(ctx, soakRand(n, soakWorkers+3+i)) })
		running.Go(func() { in.sell(ctx) })
	}
	f.rewriteFile(n)

	time.Sleep(soakWindow)
	f.breakRedis(n)
	f.awaitRedis()
	time.Sleep(2 * soakWindow)
}

// atRest returns the live heap and the number of goroutines.
func (f *soakFleet) atRest() (heap, goroutines int) {
	f.transport.CloseIdleConnections()
	time.Sleep(100 * time.Millisecond)
	runtime.GC()
	runtime.GC() // a sync.Pool takes two
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc), runtime.NumGoroutine()
}

// soakCheckFlat compares the last third of the rounds with the first. A leak
// raises even the lowest figure, which a busy moment does not.
func soakCheckFlat(t *testing.T, what string, byRound []int, slack int) {
	t.Helper()
	third := len(byRound) / 3
	if third < soakKinds { // the first has not seen each kind of fault, and the connections that it opens
		slack *= 4
	}
	early, late := slices.Max(byRound[:third]), slices.Min(byRound[len(byRound)-third:])
	t.Logf("%s at rest: %d early, %d late, %d at most", what, early, late, slices.Max(byRound))
	if late > early+slack {
		t.Errorf("%s grew by more than %d; by round: %v", what, slack, byRound)
	}
}

func soakEventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(soakPatience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", soakPatience, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// onEach waits until check passes on each instance.
func (f *soakFleet) onEach(check func(*soakInstance) error) {
	f.t.Helper()
	for _, in := range f.instances {
		soakEventually(f.t, func() error {
			if err := check(in); err != nil {
				return fmt.Errorf("%s: %w", in.name, err)
			}
			return nil
		})
	}
}
