package dashboard_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

func (s *site) wantNearest(rule, want string) {
	s.t.Helper()
	var got []string
	for _, k := range s.rule(rule).Nearest {
		got = append(got, fmt.Sprintf("%s%s %d of %d", k.Name, k.Key, k.Remaining, k.Capacity))
	}
	if got := strings.Join(got, "; "); got != want {
		s.t.Errorf("nearest on %s:\n got %s\nwant %s", rule, got, want)
	}
}

func TestNearestIsCurrent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.declare(core.By("r", keyfunc.IP(), core.PerMinute(100), core.Monthly(150)))
		for i, n := range []int{49, 90, 60, 70} {
			s.send("r", fmt.Sprint("192.0.2.", i), n)
		}
		s.wantNearest("r", "192.0.2.1 10 of 100; 192.0.2.3 30 of 100; 192.0.2.2 40 of 100")
		s.do("reset", `{"rule":"r","key":"192.0.2.3"}`)
		s.do("override", `{"rule":"r","key":"192.0.2.2","limits":["500/min"]}`)
		s.wantNearest("r", "192.0.2.1 10 of 100")
		time.Sleep(2 * time.Minute)
		s.wantNearest("r", "192.0.2.1 60 of 150")
		s.do("credit", `{"rule":"r","key":"192.0.2.1","amount":100}`)
		s.wantNearest("r", "")
	})
}

func TestNearestOnAPlanThatOnlyTheCallNames(t *testing.T) {
	s := newSite(t)
	for range 4 {
		if _, err := s.policies["api"].Acquire(t.Context(), core.Call{Key: secret, Plan: "pro"}); err != nil {
			t.Fatal(err)
		}
	}
	s.wantNearest("api", short+" 1 of 5")
}

func TestNearestFollowsSettlementsAndAccounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var quota atomic.Int64
		quota.Store(1000)
		rule := core.By("r", keyfunc.Given(), core.Monthly(1))
		rule.Account = func(context.Context, string) core.Account {
			return core.Account{Name: "Acme ", Limits: []core.Limit{core.Monthly(int(quota.Load()))}}
		}
		rule.Settle = func(core.Outcome) int { return 950 }
		s := newSite(t)
		s.declare(rule)
		if err := s.policies["r"].Do(t.Context(), core.Call{Key: secret}, func(context.Context) error { return nil }); err != nil {
			t.Fatal(err)
		}
		time.Sleep(3 * time.Second)
		s.wantNearest("r", "Acme "+short+" 50 of 1000")
		quota.Store(5000)
		time.Sleep(30 * time.Second)
		s.wantNearest("r", "")
	})
}

func TestNearestStandsOutOfACrowd(t *testing.T) {
	s := newSite(t)
	s.declare(core.By("r", keyfunc.Given(), core.PerHour(10)))
	for i := range 2000 { // half of them use everything
		if s.send("r", fmt.Sprint(i), 8+2*(i%2)); i == 1000 {
			s.send("r", secret, 9)
		}
	}
	if near := s.rule("r").Nearest; len(near) != 10 || near[0].Key != short {
		t.Errorf("got %+v", near)
	}
}
