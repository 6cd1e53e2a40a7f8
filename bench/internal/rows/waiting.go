package rows

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/bench/internal/measure"
	"github.com/weir/weir/core"
)

const manyWaiters, fewWaiters = 20_000, 100

// waiting compares the cost of serving a waiter in a long line with that in a short one.
func (b *Bench) waiting() (rows []measure.Row) {
	for _, p := range []place{memory, single} {
		lines := []measure.Line{
			{Metric: measure.Time, Against: measure.Reference, Target: target(measure.Times(0.5))},
			// A poll would take 10 ms or more.
			{Name: "slot's hand-off, p99", Metric: measure.P99, Target: target(measure.AtMost(measure.P99, 5e6))},
		}
		if p != memory {
			lines = append(lines, measure.Line{Name: "calls to Redis for each", Metric: measure.Reached, Against: measure.Reference})
		}
		rows = append(rows, measure.Row{Name: p.name + ", 20,000 waiters for a slot", Lines: lines, MaxRounds: 3, Entrants: func() []measure.Entrant {
			return []measure.Entrant{
				b.entrant("weir", measure.Weir, job{place: p}, serveWaiters(b.size(manyWaiters), b.size(manyWaiters))),
				b.entrant("weir, 100 waiters", measure.Reference, job{place: p}, serveWaiters(fewWaiters, b.size(manyWaiters))),
			}
		}})
	}
	return rows
}

// serveWaiters passes one slot on so many times. Whoever has had it joins the line
// again, so that the line keeps its length.
func serveWaiters(waiters, turns int) func(*trial) (measure.Sample, error) {
	return func(t *trial) (measure.Sample, error) {
		policy := t.limiter().Policy(core.Global("slot", core.Concurrent(1)))
		ctx, stop := context.WithCancel(context.Background())
		defer stop()
		first, err := policy.Acquire(ctx, core.Call{})
		if err != nil {
			return nil, err
		}
		calls := func() float64 { return t.lim.StoreReport(context.Background()).BatchSize.Sum }

		// The first lap grows each waiter's stack, and is not measured.
		var mu sync.Mutex
		var start, released time.Time
		var before float64
		served, handOffs := 0, make([]time.Duration, 0, turns)
		work := func(context.Context) error {
			mu.Lock()
			defer mu.Unlock()
			switch served++; {
			case served == waiters:
				before, start = calls(), time.Now()
				released = start
			case served > waiters+turns:
				stop()
			case served > waiters:
				handOffs, released = append(handOffs, time.Since(released)), time.Now()
			}
			return nil
		}
		var arrived, left sync.WaitGroup
		for i := range waiters {
			arrived.Add(1)
			left.Go(func() {
				for arrived.Done(); ctx.Err() == nil; {
					if err := policy.Do(ctx, core.Call{Wait: true}, work); ctx.Err() == nil {
						t.check(err)
					}
				}
			})
			if i == 0 {
				time.Sleep(50 * time.Millisecond) // for the line to form, so that the others need not ask
			}
		}
		arrived.Wait()
		first.Done()
		left.Wait()
		slices.Sort(handOffs)
		return measure.Sample{
			measure.Time:    float64(released.Sub(start)) / float64(turns),
			measure.P99:     float64(handOffs[turns*99/100]),
			measure.Reached: (calls() - before) / float64(turns),
		}, nil
	}
}
