package core_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store"
)

// A bubble's clock starts at midnight UTC on Saturday, 1 January 2000.
const oneDay = 24 * time.Hour

func spend(t *testing.T, p *core.Policy, key string, cost int) core.Decision {
	t.Helper()
	d, err := p.AllowN(t.Context(), key, cost)
	must(t, err)
	return d
}

func topUp(t *testing.T, lim *core.Limiter, key string, amount int, id string) {
	t.Helper()
	if err := lim.Credit(t.Context(), core.Credit{Rule: "quota", Key: key, Amount: amount, ID: id}); err != nil {
		t.Error(err)
	}
}

func TestAQuotaIsUsedUpUntilItsPeriodEnds(t *testing.T) {
	for limit, left := range map[core.Limit]time.Duration{core.Daily(2): oneDay, core.Weekly(2): 2 * oneDay, core.Monthly(2): 31 * oneDay} {
		for _, ban := range []time.Duration{0, 100 * oneDay} {
			onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
				p := lim.Policy(core.Rule{Name: "quota", Key: keyfunc.Given(), Limits: []core.Limit{limit}, Ban: ban})
				end := time.Now().Add(left)
				time.Sleep(time.Hour)
				spend(t, p, "ann", 2)
				want := core.Decision{Reason: core.QuotaUsedUp, Rule: "quota", Limit: 2, RetryAfter: left - time.Hour, ResetAfter: left - time.Hour}
				for range 2 { // the second may be a remembered refusal
					if d := spend(t, p, "ann", 1); d != want {
						t.Errorf("%v: got %+v, want %+v", limit, d, want)
					}
				}
				if list, _ := lim.Lookup(t.Context(), "quota", "ann", ""); list[0].ResetUnix != end.Unix() || list[0].Used != 2 {
					t.Errorf("%v: stands at %+v", limit, list)
				}
				if _, err := p.WaitN(t.Context(), "ann", 3); !strings.Contains(fmt.Sprint(err), "can never fit") {
					t.Errorf("%v: waiting for more than the limit: %v", limit, err)
				}
				if _, err := p.Wait(t.Context(), "ann"); err != nil || !time.Now().Equal(end) {
					t.Errorf("%v: the wait ended at %v with %v", limit, time.Now(), err)
				}
			})
		}
	}
}

func TestCredit(t *testing.T) {
	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.By("quota", keyfunc.Given(), core.Daily(100), core.Monthly(2), core.PerMinute(100)))
		spend(t, p, "ann", 2)
		spend(t, p, "ann", 1) // a refusal to remember
		var paying sync.WaitGroup
		for i := range 12 {
			paying.Go(func() { topUp(t, lim, "ann", 5, []string{"", "pay_1", "pay_2"}[i%3]) })
		}
		paying.Wait()
		if d := spend(t, p, "ann", 20); !d.Allowed || d.Limit != 32 || d.Remaining != 10 {
			t.Errorf("after 30 of credit: %+v", d)
		}
		must(t, lim.Override(t.Context(), core.Override{Rule: "quota", Key: "ann", Limits: []core.Limit{core.Unlimited()}}))
		topUp(t, lim, "ann", 1, "")
		must(t, lim.Override(t.Context(), core.Override{Rule: "quota", Key: "ann", Limits: []core.Limit{core.Monthly(10)}}))
		if list, _ := lim.Lookup(t.Context(), "quota", "ann", ""); list[0].Limit != core.Monthly(41) || list[0].Credit != 31 || list[0].Remaining != 19 {
			t.Errorf("on another plan: %+v", list)
		}
		topUp(t, lim, "bob", 5, "pay_1")
		if d, _ := p.Allow(t.Context(), "bob"); d.Limit != 7 {
			t.Errorf("another key with the same id: %+v", d)
		}
	})
}

func TestACreditEndsWithItsPeriodAndItsIDLastsLonger(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.Global("quota", core.Monthly(1)))
		spend(t, p, "", 1)
		time.AfterFunc(time.Hour+time.Millisecond, func() { topUp(t, lim, "", 5, "pay_1") })
		start := time.Now()
		if d, err := p.Wait(t.Context(), ""); err != nil || d.Limit != 6 || time.Since(start) != time.Hour+time.Millisecond {
			t.Errorf("a waiter got %+v, %v after %v", d, err, time.Since(start))
		}
		for _, limit := range []int{1, 1, 6} {
			time.Sleep(44 * oneDay)
			topUp(t, lim, "", 5, "pay_1")
			if d, _ := p.Allow(t.Context(), ""); d.Limit != limit {
				t.Errorf("after %v: %+v, want a limit of %d", time.Since(start), d, limit)
			}
		}
	})
}

func TestACreditFollowsTheAccount(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		anchor := time.Now().Add(time.Hour)
		p := lim.Policy(core.Rule{
			Name: "quota", Key: keyfunc.Given(), Limits: []core.Limit{core.Monthly(100)},
			Account: func(context.Context, string) core.Account {
				return core.Account{Limits: []core.Limit{core.Weekly(1)}, Anchor: anchor}
			},
		})
		for key, limit := range map[string]core.Limit{"plain": core.Weekly(1), "exempt": core.Unlimited(), "blocked": core.PerSecond(0)} {
			o := core.Override{Rule: "quota", Key: key, Limits: []core.Limit{limit}}
			must(t, lim.Override(t.Context(), o))
			topUp(t, lim, key, 4, "")
			must(t, lim.ClearOverride(t.Context(), core.Override{Rule: "quota", Key: key}))
			if d := spend(t, p, key, 5); !d.Allowed || d.ResetAfter != time.Hour {
				t.Errorf("%s: %+v", key, d)
			}
		}
	})
}

func TestACreditThatTheAccountCouldNotUseIsAnError(t *testing.T) {
	accounts := map[string]core.Account{
		"blocked": {Limits: []core.Limit{core.Monthly(0)}}, "rate": {Limits: []core.Limit{core.PerMinute(5)}}, "plan": {Plan: "free"},
	}
	lim := core.New()
	lim.Policy(core.Rule{
		Name: "quota", Key: keyfunc.Given(), Limits: []core.Limit{core.Monthly(100)}, Plans: map[string][]core.Limit{"free": {core.PerMinute(5)}},
		Account: func(_ context.Context, key string) core.Account { return accounts[key] },
	})
	for key := range accounts {
		if err := lim.Credit(t.Context(), core.Credit{Rule: "quota", Key: key, Amount: 5}); !strings.Contains(fmt.Sprint(err), "the key has none") {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestAnOverrideOfTheRateKeepsTheQuota(t *testing.T) {
	type list = []core.Limit
	rate, quota, block := core.PerMinute, core.Monthly, core.PerSecond(0)
	for _, c := range []struct{ key, all, rule, want list }{
		{list{rate(9)}, nil, list{quota(1)}, list{rate(9), quota(1)}},
		{list{rate(9)}, nil, list{rate(1), quota(1)}, list{rate(9), quota(1)}},
		{list{core.Daily(9)}, nil, list{rate(1), quota(1)}, list{core.Daily(9), rate(1)}},
		{list{quota(9)}, nil, list{rate(1)}, list{quota(9)}},
		{list{quota(9)}, list{rate(5)}, list{rate(1), quota(1)}, list{quota(9), rate(5)}},
		{list{quota(9)}, list{block}, list{rate(1), quota(1)}, list{quota(9), rate(1)}},
		{list{rate(9)}, list{block}, list{rate(1), quota(1)}, list{rate(9), quota(1)}},
		{list{core.Unlimited()}, nil, list{rate(1), quota(1)}, nil},
	} {
		lim := core.New()
		lim.Policy(core.By("quota", keyfunc.Given(), c.rule...))
		must(t, lim.Override(t.Context(), core.Override{Rule: "quota", Key: "ann", Limits: c.key}))
		if c.all != nil {
			must(t, lim.Override(t.Context(), core.Override{Rule: "quota", AllKeys: true, Limits: c.all}))
		}
		standings, err := lim.Lookup(t.Context(), "quota", "ann", "")
		must(t, err)
		var got list
		for _, s := range standings {
			got = append(got, s.Limit)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%v over %v over %v gives %v, want %v", c.key, c.all, c.rule, got, c.want)
		}
	}
}

func TestCreditRefuses(t *testing.T) {
	withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
		lim.Policy(core.By("quota", keyfunc.Given(), core.Monthly(1)), core.By("rate", keyfunc.Given(), core.PerDay(1)),
			core.Rule{Name: "here", Limits: []core.Limit{core.Daily(1)}, Scope: core.Instance})
		s.down.Store(true)
		for c, want := range map[core.Credit]string{
			{Rule: "quota", Key: "ann", Amount: -1}:      `rule "quota": a credit must be from 0 to 100000000000000, got -1`,
			{Rule: "quota", Key: "ann", Amount: 1 << 50}: "a credit must be from 0 to",
			{Rule: "quota", Amount: 1}:                   "needs a key",
			{Rule: "qouta", Key: "ann", Amount: 1}:       core.ErrUnknownRule.Error(),
			{Rule: "rate", Key: "ann", Amount: 1}:        `rule "rate": a credit needs a calendar limit`,
			{Rule: "here", Amount: 1}:                    "Instance rule",
			{Rule: "quota", Key: "ann", Amount: 1}:       core.ErrUnavailable.Error(),
		} {
			if err := lim.Credit(t.Context(), c); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%+v: got %v, want %q", c, err, want)
			}
		}
	})
}

// A yesStore passes whatever it does not know.
type yesStore struct{ store.Store }

func (yesStore) Apply(_ context.Context, _ store.Op, charges []store.Charge) error {
	for i := range charges {
		charges[i].Result = store.Result{Taken: true}
	}
	return nil
}

func TestAStoreWithoutQuotasDoesNotLiftThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lim := newLimiter(t, core.WithStore(yesStore{}))
		p := lim.Policy(core.By("quota", keyfunc.Given(), core.Monthly(2)))
		for i := range 4 {
			if d := spend(t, p, "ann", 1); d.Allowed != (i < 2) || !d.Degraded {
				t.Errorf("request %d: %+v", i, d)
			}
			time.Sleep(10 * time.Second)
		}
		wantLogged(t, lim, "it does not know Daily", 1)
		if err := lim.Credit(t.Context(), core.Credit{Rule: "quota", Key: "bob", Amount: 1}); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("Credit: %v", err)
		}
	})
}

// alertsOf returns a function that checks the alerts that have come since it was last called.
func alertsOf(t *testing.T, lim *core.Limiter, percents ...int) func(want ...string) {
	var mu sync.Mutex
	var got []string
	for _, percent := range percents {
		lim.OnQuota(percent, func(a core.QuotaAlert) {
			mu.Lock()
			defer mu.Unlock()
			got = append(got, fmt.Sprintf("%s %d%%: %d of %v until %s", a.Key.Whole(), a.Percent, a.Used, a.Limit, a.PeriodEnd.Format("Jan 2")))
		})
	}
	return func(want ...string) {
		t.Helper()
		time.Sleep(2 * time.Second)
		mu.Lock()
		defer mu.Unlock()
		if !slices.Equal(got, want) {
			t.Errorf("got the alerts %q, want %q", got, want)
		}
		got = nil
	}
}

func TestOnQuota(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.By("quota", keyfunc.Given(), core.Monthly(5)))
		remove := lim.OnQuota(80, func(core.QuotaAlert) { panic("no mail server") })
		alerts := alertsOf(t, lim, 100, 80)
		for _, want := range [][]string{nil, nil, nil, {"ann 80%: 4 of 5 monthly until Feb 1"}, {"ann 100%: 5 of 5 monthly until Feb 1"}, nil} {
			_, _ = p.Allow(t.Context(), "ann")
			alerts(want...)
		}
		topUp(t, lim, "ann", 5, "")
		spend(t, p, "ann", 5)
		alerts()

		remove()
		time.Sleep(31 * oneDay)
		topUp(t, lim, "ann", 5, "")
		spend(t, p, "ann", 7)
		spend(t, lim.Policy(core.Rule{Name: "trial", Limits: []core.Limit{core.Daily(1)}, DryRun: true}), "", 1)
		alerts()
		spend(t, p, "ann", 3)
		alerts("ann 80%: 10 of 10 monthly until Mar 1", "ann 100%: 10 of 10 monthly until Mar 1")
		wantLogged(t, lim, "an OnQuota hook panicked", 1)
	})
}

func TestOnQuotaWaitsForAnEstimateToBeSettled(t *testing.T) {
	onFakeTime(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(core.Rule{Name: "quota", Key: keyfunc.Given(), Limits: []core.Limit{core.Daily(100)}, Settle: core.Reported})
		alerts := alertsOf(t, lim, 80)
		start := func(estimate int) (finish func(used int)) {
			ticket, err := p.Acquire(t.Context(), core.Call{Key: "ann", Cost: estimate})
			must(t, err)
			return func(used int) {
				core.Report(ticket.Context(), used)
				ticket.Finish(http.StatusOK)
			}
		}
		finish := start(90)
		time.Sleep(time.Hour)
		start(1)(1)
		alerts()
		finish(10)
		alerts()
		start(1)(120)
		alerts("ann 80%: 131 of 100 daily until Jan 2")
	})
}

func TestOnQuotaIsNotLostInAnOutage(t *testing.T) {
	withFaults(t, func(t *testing.T, lim *core.Limiter, s *faultyStore) {
		p := lim.Policy(core.By("quota", keyfunc.Given(), core.Daily(10)))
		alerts := alertsOf(t, lim, 80)
		spend(t, p, "ann", 5)
		s.down.Store(true)
		spend(t, p, "ann", 4)
		spend(t, p, "bob", 4)
		alerts()
		s.down.Store(false)
		alerts("ann 80%: 9 of 10 daily until Jan 2")
	})
}
