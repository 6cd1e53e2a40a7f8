package promlimit_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/ops/overload"
)

func TestAnOverloadRule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lim := core.New(quiet)
		policy := lim.Policy(overload.Rule("load", overload.WithPriority(func(keyfunc.Request) int { return -2 })))
		expect(t, scrape(t, lim), map[string]float64{`weir_overload_limit{rule="load"}`: 0})

		var calls sync.WaitGroup
		defer calls.Wait()
		pool := make(chan bool, 10)
		for range 3000 {
			calls.Go(func() {
				_ = policy.Do(t.Context(), core.Call{}, func(context.Context) error { // the metrics count the refusals
					pool <- true
					time.Sleep(30 * time.Millisecond)
					<-pool
					return nil
				})
			})
			time.Sleep(time.Millisecond)
		}
		synctest.Wait()
		got := scrape(t, lim)
		expect(t, got, map[string]float64{`weir_overload_shed_total{priority="-2",rule="load"}`: got[`weir_decisions_total{result="refused",rule="load"}`]},
			`weir_overload_shed_total{priority="-2",rule="load"}`, `weir_overload_limit{rule="load"}`,
			`weir_overload_in_flight{rule="load"}`, `weir_overload_waiting{rule="load"}`)
	})
}
