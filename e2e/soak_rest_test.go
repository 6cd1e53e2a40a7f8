package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/weir/weir/core"
)

func (f *soakFleet) awaitRedis() {
	f.t.Helper()
	f.onEach(func(in *soakInstance) error {
		if err := in.limiter.Ping(f.t.Context()); err != nil || !in.limiter.Stats().Degraded {
			return err
		}
		return errors.New("it still decides without Redis")
	})
}

// checkPaid waits until nothing is owed, with no request to bring that about.
func (f *soakFleet) checkPaid() {
	f.t.Helper()
	f.onEach(func(in *soakInstance) error {
		if s := in.limiter.Stats(); s.Owed > 0 || s.GivenUp > 0 || s.Degraded {
			return fmt.Errorf("it owes %d, has given up %d, and Degraded is %v", s.Owed, s.GivenUp, s.Degraded)
		}
		return nil
	})
}

func soakOverrides(lim *core.Limiter) (list []string) {
	for _, o := range lim.Overrides() {
		list = append(list, fmt.Sprint(o.Rule, " ", o.ID, " ", o.Limits))
	}
	slices.Sort(list)
	return list
}

// checkAgreement waits until each instance knows the fleet's size, has the last
// good file, and has the same overrides as the others.
func (f *soakFleet) checkAgreement() {
	f.t.Helper()
	f.onEach(func(in *soakInstance) error {
		stats := in.limiter.Stats()
		if stats.Instances != soakInstances {
			return fmt.Errorf("it sees %d instances", stats.Instances)
		}
		if got, want := stats.Rules[0].Limits[0], soakPer(f.fileSliding); got != want {
			return fmt.Errorf("rule %q has %v, and the file says %v", stats.Rules[0].Name, got, want)
		}
		if got, want := soakOverrides(in.limiter), soakOverrides(f.instances[0].limiter); !slices.Equal(got, want) {
			return fmt.Errorf("its overrides are %q, and the first instance's %q", got, want)
		}
		return nil
	})
}

// checkSlots waits until every slot is free, in Redis or else in each instance's memory.
func (f *soakFleet) checkSlots(inMemory bool) {
	f.t.Helper()
	keys := map[string][]string{"slots": soakUsers, "trial": soakUsers, "flaky": {""}, "worker": {""}, "upstream": {f.upstreamHost()}}
	f.onEach(func(in *soakInstance) error {
		for rule := range keys {
			for _, key := range keys[rule] {
				standings, err := in.limiter.Lookup(f.t.Context(), rule, key, "")
				if err != nil {
					return err
				}
				for _, s := range standings {
					if isSlots := s.Limit == core.Concurrent(s.Limit.Count()); isSlots && (s.Degraded != inMemory || s.Remaining != s.Limit.Count()) {
						return fmt.Errorf("a slot of %q is not free: %+v", key, s)
					}
				}
			}
		}
		return nil
	})
}

func (f *soakFleet) upstreamHost() string { return f.upstream[len("http://"):] }

// checkGuards finds a breaker that is stuck open or waits for a trial that has ended,
// a request that the overload rule has lost track of, and a line that no longer moves.
func (f *soakFleet) checkGuards() {
	f.t.Helper()
	f.onEach(func(in *soakInstance) error {
		if status := f.send(soakRequest{instance: in, route: "flaky", user: "ann"}); status != http.StatusOK {
			return fmt.Errorf("a sound request for /flaky gets status %d", status)
		}
		for _, r := range in.limiter.Stats().Rules {
			if r.Load != nil && r.Load.InFlight+r.Load.Waiting != 0 {
				return fmt.Errorf("rule %q has %+v", r.Name, *r.Load)
			}
		}
		ctx, cancel := context.WithTimeout(f.t.Context(), soakPatience)
		defer cancel()
		return in.waited.Do(ctx, core.Call{Key: "ann", Wait: true}, func(context.Context) error { return nil })
	})
}
