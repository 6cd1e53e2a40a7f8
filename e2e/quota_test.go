package e2e

import (
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
)

// awayFromMidnight keeps a test within one period of the default anchor.
func awayFromMidnight() {
	if _, end := core.Daily(1).Period(time.Time{}, time.Now()); time.Until(end) < 2*time.Minute {
		time.Sleep(time.Until(end))
	}
}

// countAlerts returns how often the fleet has told of a key's 80%.
func (s *site) countAlerts() func(key string) int {
	var mu sync.Mutex
	told := map[string]int{}
	for _, lim := range s.fleet {
		lim.OnQuota(80, func(a core.QuotaAlert) {
			mu.Lock()
			defer mu.Unlock()
			told[a.Key.Whole()]++
		})
	}
	return func(key string) int {
		mu.Lock()
		defer mu.Unlock()
		return told[key]
	}
}

func (s *site) credit(key string, amount int, id string) error {
	return s.fleet[0].Credit(s.t.Context(), core.Credit{Rule: "quota", Key: key, Amount: amount, ID: id})
}

func TestAQuotaThroughAStall(t *testing.T) {
	onEachSite(t, 4, []core.Rule{keyed("quota", core.Monthly(100))}, func(s *site) {
		awayFromMidnight()
		alerts := s.countAlerts()
		redisMust(s.t, s.credit("ann", 100, "pay_1"))
		s.rush("ann", 1, 30)
		s.rush("ann", 1, 0) // so that each has seen what all have used
		s.rush("spent", 1, 25)
		s.rush("spent", 1, 1)
		s.stall(func() {
			var paying sync.WaitGroup
			for _, id := range []string{"", "pay_2"} {
				paying.Go(func() { want(s.t, "a credit fails", s.credit("bob", 7, id) != nil, true) })
			}
			paying.Wait()
			time.Sleep(1100 * time.Millisecond) // past any remembered refusal
			want(s.t, "of a spent quota", s.rush("spent", 10, 1), 0)
			want(s.t, "of what was left, with credit", s.rush("ann", 30, 1), 80)
		})
		s.holds("quota", "ann", 0)
		redisWithin(s.t, redisRecovery, "the alert comes", func() bool { return alerts("ann") > 0 })
		for _, id := range []string{"", "pay_2"} {
			redisMust(s.t, s.credit("bob", 7, id))
		}
		s.holds("quota", "bob", 114)

		time.Sleep(time.Second) // past the shares' grace
		s.rush("spent", 1, 1)
		redisMust(s.t, s.credit("spent", 4, ""))
		time.Sleep(time.Second)
		want(s.t, "a second after a credit", s.rush("spent", 1, 1), 4)
		want(s.t, "alerts", [...]int{alerts("ann"), alerts("spent"), alerts("bob")}, [...]int{1, 1, 0})
	})
}

func TestRunningInstancesRefillQuotas(t *testing.T) {
	onEachSite(t, 3, []core.Rule{keyed("quota", core.Monthly(50))}, func(s *site) {
		awayFromMidnight()
		alerts := s.countAlerts()
		const customers = 12 // enough for every node
		for i := range customers {
			key := strconv.Itoa(i)
			redisMust(s.t, s.credit(key, 50, "pay_1"))
			s.rush(key, 1, 30)
			redisWithin(s.t, redisPatience, "the alert comes", func() bool { return alerts(key) > 0 })
			s.rush(key, 1, 0)
		}
		s.restart()
		for i := range customers {
			key := strconv.Itoa(i)
			s.holds("quota", key, 10)
			redisWithin(s.t, redisPatience, "the webhook is delivered again", func() bool { return s.credit(key, 50, "pay_1") == nil })
			s.rush(key, 1, 1)
		}
		for i := range customers {
			s.holds("quota", strconv.Itoa(i), 7)
			want(s.t, "alerts", alerts(strconv.Itoa(i)), 1)
		}
	})
}

func TestTheReleaseKeepsQuotasAndObeysTheirOverrides(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	old := startProcess(t, buildReleasedInstance(t), []string{server.Addr}, "-timeout", "30s")
	lim := redisInstance(t, server.Client(), redisPatience)
	p := lim.Policy(keyed("window", core.PerHour(20), core.Monthly(5)))
	awayFromMidnight()
	for range 3 {
		redisMust(t, lim.Credit(t.Context(), core.Credit{Rule: "window", Key: "both", Amount: 2, ID: "pay_1"}))
		_, err := p.Allow(t.Context(), "both")
		redisMust(t, err)
		old.passes("window", "both", 2)
	}
	list, err := lim.Lookup(t.Context(), "window", "both", "")
	redisMust(t, err)
	want(t, "left", [...]int{list[0].Remaining, list[1].Remaining}, [...]int{11, 4})

	redisMust(t, lim.Override(t.Context(), core.Override{Rule: "window", Key: "both", Limits: []core.Limit{core.Monthly(0)}}))
	redisWithin(t, redisRecovery, "the release obeys", func() bool { return get[string](old, "/take/window/both") == "can never fit" })
}
