package e2e

import (
	"errors"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
)

// estimate admits a request on an instance, and returns what reports its real cost.
func (s *site) estimate(instance int, key string, cost int) (report func(used int)) {
	s.t.Helper()
	ticket, err := s.policies[instance].Acquire(s.t.Context(), core.Call{Key: key, Cost: cost})
	redisMust(s.t, err)
	return func(used int) {
		core.Report(ticket.Context(), used)
		ticket.Finish(http.StatusOK)
	}
}

func (s *site) restart() {
	s.each((*redistest.Server).Restart)
	for _, lim := range s.fleet {
		redisWithin(s.t, redisPatience, "Redis is back", func() bool { return lim.Ping(s.t.Context()) == nil })
	}
}

func TestAnotherInstancesEstimateIsNotSpent(t *testing.T) {
	tokens := keyed("tokens", core.Monthly(1000))
	tokens.Settle = core.Reported
	onEachSite(t, 2, []core.Rule{tokens}, func(s *site) {
		awayFromMidnight()
		settled, open := s.estimate(1, "settled", 900), s.estimate(1, "open", 900)
		s.estimate(0, "settled", 100)(100)
		s.estimate(0, "open", 100)(100)
		settled(10)
		s.stall(func() {
			d, err := s.policies[0].Allow(s.t.Context(), "settled")
			redisMust(s.t, err)
			want(s.t, "the reason in a stall", d.Reason, core.Unsettled)
		})
		s.restart()
		s.holds("tokens", "open", 900)
		open(10)
		s.holds("tokens", "open", 890)
		s.holds("tokens", "settled", 890)
	})
}

// On a Cluster the quota is a step of its own, which is an estimate until the next has admitted.
func TestTheFirstStepOfAPolicyIsRefilled(t *testing.T) {
	onEachSite(t, 1, []core.Rule{keyed("quota", core.Monthly(10)), core.Global("all", core.PerDay(1000))}, func(s *site) {
		awayFromMidnight()
		for i := range 4 {
			s.rush(strconv.Itoa(i), 3, 1)
		}
		s.restart()
		for i := range 4 {
			s.holds("quota", strconv.Itoa(i), 7)
		}
	})
}

func TestAReserveIsCountedThroughARestart(t *testing.T) {
	t.Parallel()
	awayFromMidnight()
	const limit = 1_000_000
	server := redistest.Start(t)
	lim := core.New(core.WithStore(redisstore.New(server.Client(), "shop")), core.WithTimeout(redisPatience), core.WithReserves())
	s := &site{t: t, servers: []*redistest.Server{server}, rules: []core.Rule{keyed("quota", core.Monthly(limit))}}
	s.connect = func() redis.UniversalClient { return server.Client() }
	s.policies = []*core.Policy{lim.Policy(s.rules...)}
	served := s.rush("ann", 500, 1)
	server.Restart()
	served += s.rush("ann", 500, 1)
	redisMust(t, lim.Close())
	s.holds("quota", "ann", limit-served)
}

func TestAPaymentThatIsRepeatedJustAfterARestartCountsOnce(t *testing.T) {
	onEachSite(t, 2, []core.Rule{keyed("quota", core.Monthly(1000))}, func(s *site) {
		awayFromMidnight()
		const customers = 4
		for i := range customers {
			redisMust(s.t, s.credit(strconv.Itoa(i), 500, "pay_1"))
		}
		s.each((*redistest.Server).Restart)
		for i := range customers {
			again := core.Credit{Rule: "quota", Key: strconv.Itoa(i), Amount: 500, ID: "pay_1"}
			redisWithin(s.t, redisPatience, "the other instance takes it", func() bool { return s.fleet[1].Credit(s.t.Context(), again) == nil })
		}
		time.Sleep(2 * time.Second) // for a refill that would come on top
		for i := range customers {
			s.holds("quota", strconv.Itoa(i), 1500)
		}
	})
}

func TestACreditNamesAWrongPassword(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	redisMust(t, server.Client().ConfigSet(t.Context(), "requirepass", "right").Err())
	client := redis.NewClient(&redis.Options{Addr: server.Addr, Password: "wrong"})
	t.Cleanup(func() { _ = client.Close() })
	lim := redisInstance(t, client, redisPatience)
	p := lim.Policy(keyed("quota", core.Monthly(1000)))
	for range 5 {
		_, err := p.Allow(t.Context(), "ann")
		redisMust(t, err)
		if err := lim.Credit(t.Context(), core.Credit{Rule: "quota", Key: "ann", Amount: 5}); !errors.Is(err, store.ErrSetup) {
			t.Fatalf("got %v, want the fault of set-up", err)
		}
	}
}
