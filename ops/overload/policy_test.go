package overload_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/ops/overload"
)

// surge offers a pool of 250 a second three times that, a tenth of it at priority 1.
func (s *service) surge(length time.Duration) {
	work := pool(5, func() time.Duration { return s.steady(20 * ms) })
	s.offer(length, flow{perSecond: 675, work: work}, flow{perSecond: 75, work: work, priority: 1})
}

func TestAShedRequestUsesUpNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, core.Global("quota", core.FixedWindow(1e6, 24*time.Hour)), loadRule(),
			core.Rule{Name: "breaker", Breaker: &core.Breaker{}}, core.Global("slots", core.Concurrent(1000)))
		var told atomic.Int64
		s.lim.OnRefusal(func(r core.Refusal) {
			if r.Rule == "load" && r.Reason == core.Overloaded && r.RetryAfter == time.Second {
				told.Add(1)
			}
		})
		s.surge(4 * time.Second)
		rs := s.finish()
		served, shed := len(rs.served()), len(rs.shed())
		usage, err := s.policy.Usage(t.Context(), core.Call{})
		if err != nil || usage[0].Remaining != 1e6-served || usage[1].Remaining != 1000 {
			t.Errorf("after %d were served, the usage is %+v, %v", served, usage, err)
		}
		for _, r := range s.lim.Stats().Rules {
			if refused := map[string]int{"load": shed}[r.Name]; int(r.Allowed) != served || int(r.Refused) != refused {
				t.Errorf("rule %q counts %d and %d, want %d and %d", r.Name, r.Allowed, r.Refused, served, refused)
			}
		}
		if shed < 1000 || int(told.Load()) != shed {
			t.Errorf("%d were shed, and the hook was told of %d", shed, told.Load())
		}
	})
}

func TestADryRunHoldsNothingAndCountsTheExcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rule := loadRule()
		rule.DryRun = true
		s := newService(t, rule)
		s.offer(3*time.Second, flow{perSecond: 100, work: sleep(20 * ms)})
		s.surge(12 * time.Second)
		if load := s.load(); load.Waiting != 0 || load.Limit != 0 || !load.Shedding {
			t.Errorf("the load is %+v", load)
		}
		noneShed(t, s.finish())
		stats := s.lim.Stats().Rules[0]
		if share := float64(stats.DryRefused) / (12 * 750); share < 0.5 || share > 0.7 || stats.Load.Shed[0] != stats.DryRefused {
			t.Errorf("it would have shed %.2f of the surge, by priority %v; want nearly 2/3, all of priority 0", share, stats.Load.Shed)
		}
		s.offer(10*time.Second, flow{perSecond: 100, work: sleep(20 * ms)})
		s.offer(10*time.Second, flow{perSecond: 300, work: sleep(60 * ms)})
		if s.finish(); s.lim.Stats().Rules[0].DryRefused != stats.DryRefused {
			t.Error("it would have shed from a healthy service")
		}
	})
}

func TestADryRunCanBeginAndEndInASurge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t)
		configure := func(dryRun bool) {
			if err := s.lim.Configure(core.Config{"load": {DryRun: &dryRun}}); err != nil {
				t.Fatal(err)
			}
		}
		f := flow{perSecond: 750, work: pool(5, func() time.Duration { return s.steady(20 * ms) })}
		s.offer(3*time.Second, f)
		configure(true)
		s.offer(2*time.Second, f)
		configure(false)
		s.offer(15*time.Second, f)
		rs := s.finish()
		noneShed(t, rs.between(3, 5))
		within(t, "p99 at the end", rs.between(16, 20).served().p99(), 100*ms)
	})
}

func TestALeakyBucketsQueueIsNoOverload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, loadRule(), core.Global("pace", core.LeakyBucket(100, time.Second, 10_000)))
		s.offer(10*time.Second, flow{perSecond: 300, work: sleep(10 * ms)})
		noneShed(t, s.finish())
	})
}

func TestAHeldRequestLeavesWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t)
		s.surge(700 * ms)
		ctx, cancel := context.WithTimeout(context.WithValue(t.Context(), priorityKey{}, -1), 10*ms)
		defer cancel()
		start := time.Now()
		if _, err := s.policy.Acquire(ctx, core.Call{}); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != 10*ms {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		s.finish()
	})
}

func TestAPanicInThePriorityLeaksNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outer := overload.Rule("outer")
		outer.DryRun = true
		s := newService(t, outer, loadRule())
		s.surge(2 * time.Second)
		time.Sleep(200 * ms)
		if got := panicOf(func() { _, _ = s.policy.Acquire(t.Context(), core.Call{}) }); !strings.Contains(got, "interface conversion") {
			t.Errorf("got %q, want the priority's panic", got)
		}
		s.finish()
	})
}

func TestMistakesWithARule(t *testing.T) {
	withBreaker := overload.Rule("load")
	withBreaker.Breaker = &core.Breaker{}
	_, allowErr := core.New().Policy(overload.Rule("load")).Allow(t.Context(), "")
	for want, got := range map[string]string{
		`rule "load": the option WithFloor is not for overload.Rule`: panicOf(func() { overload.Rule("load", overload.WithFloor(0.5)) }),
		`rule "load": the option WithKey is not for overload.Watch`:  fmt.Sprint(overload.Watch(t.Context(), core.New(), "load", overload.CPU(), overload.WithKey(keyfunc.IP()))),
		`rule "load": an overload rule cannot have a Breaker`:        panicOf(func() { core.New().Policy(withBreaker) }),
		"WithPriority got nil": panicOf(func() { overload.WithPriority(nil) }),
		"WithKey got nil":      panicOf(func() { overload.WithKey(nil) }),
		"call Acquire or Do":   fmt.Sprint(allowErr),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

func panicOf(f func()) (text string) {
	defer func() { text = fmt.Sprint(recover()) }()
	f()
	return ""
}
