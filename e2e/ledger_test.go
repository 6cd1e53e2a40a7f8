package e2e

import (
	"errors"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/keyfunc"
)

// A site is a Redis, and a fleet on default settings with one policy.
type site struct {
	t        *testing.T
	servers  []*redistest.Server
	connect  func() redis.UniversalClient
	fleet    []*core.Limiter
	policies []*core.Policy
	rules    []core.Rule
}

func onEachSite(t *testing.T, k int, rules []core.Rule, f func(*site)) {
	t.Parallel()
	run := func(t *testing.T, servers []*redistest.Server, connect func() redis.UniversalClient) {
		s := &site{t: t, servers: servers, connect: connect, rules: rules}
		for range k {
			lim := redisInstance(t, connect(), redisTimeout)
			s.fleet, s.policies = append(s.fleet, lim), append(s.policies, lim.Policy(rules...))
		}
		for _, lim := range s.fleet {
			redisMust(t, lim.Ping(t.Context()))
			redisWithin(t, redisPatience, "the instances see each other", func() bool { return lim.Stats().Instances == k })
		}
		time.Sleep(1200 * time.Millisecond) // two polls, which tell who has which rule
		f(s)
	}
	t.Run("single", func(t *testing.T) {
		t.Parallel()
		server := redistest.Start(t)
		run(t, []*redistest.Server{server}, func() redis.UniversalClient { return server.Client() })
	})
	t.Run("Cluster", func(t *testing.T) {
		t.Parallel()
		cluster := redistest.StartCluster(t, 3, 0, "--cluster-node-timeout", "30000")
		run(t, cluster.Nodes, func() redis.UniversalClient { return cluster.Client() })
	})
}

func (s *site) each(f func(*redistest.Server)) {
	for _, server := range s.servers {
		f(server)
	}
}

// stall runs f while Redis is frozen, and returns once the fleet owes it nothing.
func (s *site) stall(f func()) {
	s.each((*redistest.Server).Freeze)
	f()
	s.each((*redistest.Server).Thaw)
	s.recovers(redisRecovery)
}

func (s *site) recovers(within time.Duration) {
	s.t.Helper()
	for _, lim := range s.fleet {
		redisWithin(s.t, within, "all is paid", func() bool { return !lim.Stats().Degraded && lim.Stats().Owed == 0 })
	}
}

// rush has each instance ask so many times, all instances at once.
func (s *site) rush(key string, triesEach, cost int) int {
	var passed atomic.Int64
	var running sync.WaitGroup
	for _, p := range s.policies {
		running.Go(func() {
			for range triesEach {
				if d, err := p.AllowN(s.t.Context(), key, cost); err == nil && d.Allowed {
					passed.Add(1)
				}
			}
		})
	}
	running.Wait()
	return int(passed.Load())
}

func (s *site) standing(rule, key string) core.Standing {
	s.t.Helper()
	auditor := redisInstance(s.t, s.connect(), redisPatience)
	defer auditor.Close()
	auditor.Policy(s.rules...)
	list, err := auditor.Lookup(s.t.Context(), rule, key, "")
	redisMust(s.t, err)
	return list[0]
}

// holds waits until Redis itself has so much left for a key.
func (s *site) holds(rule, key string, left int) {
	s.t.Helper()
	got := s.standing(rule, key)
	for end := time.Now().Add(redisRecovery); (got.Remaining != left || got.Degraded) && time.Now().Before(end); got = s.standing(rule, key) {
		time.Sleep(100 * time.Millisecond)
	}
	want(s.t, "left in Redis of "+rule, got.Remaining, left)
}

func keyed(name string, limits ...core.Limit) core.Rule {
	return core.By(name, keyfunc.Given(), limits...)
}

func TestAStallHandsOutNoNewAllowance(t *testing.T) {
	onEachSite(t, 10, []core.Rule{keyed("quota", core.PerDay(1000))}, func(s *site) {
		want(s.t, "admitted", s.rush("spent", 3, 50), 20)
		s.rush("spent", 1, 1)
		want(s.t, "admitted", s.rush("half", 1, 50), 10)
		s.rush("half", 1, 0) // so that each has seen what all have used
		s.stall(func() {
			time.Sleep(1100 * time.Millisecond) // past any remembered refusal
			want(s.t, "of a spent quota", s.rush("spent", 100, 1), 0)
			want(s.t, "of what was left", s.rush("half", 100, 1), 500)
			want(s.t, "of a new key", s.rush("new", 3, 25), 30)
		})
		s.holds("quota", "half", 0)
		s.holds("quota", "new", 250)
	})
}

func TestAStallGivesAtMostOneMoreGuessOnEachInstance(t *testing.T) {
	onEachSite(t, 10, []core.Rule{keyed("login", core.SlidingWindow(5, 15*time.Minute))}, func(s *site) {
		_, err := s.policies[0].AllowN(s.t.Context(), "ann", 4)
		redisMust(s.t, err)
		s.stall(func() { want(s.t, "guesses", s.rush("ann", 5, 1), 10) })
		want(s.t, "guesses afterwards", s.rush("ann", 2, 1), 0)
	})
}

func TestWhatIsSettledInAStallIsCharged(t *testing.T) {
	tokens := keyed("tokens", core.PerDay(100_000))
	tokens.Settle = core.Reported
	onEachSite(t, 2, []core.Rule{tokens, keyed("slots", core.Concurrent(2))}, func(s *site) {
		var tickets []*core.Ticket
		for _, key := range []string{"more", "less"} {
			ticket, err := s.policies[0].Acquire(s.t.Context(), core.Call{Key: key, Cost: 100})
			redisMust(s.t, err)
			tickets = append(tickets, ticket)
		}
		s.stall(func() {
			for i, used := range []int{9000, 30} {
				core.Report(tickets[i].Context(), used)
				tickets[i].Finish(http.StatusOK)
			}
		})
		s.holds("tokens", "more", 100_000-9000)
		s.holds("tokens", "less", 100_000-30)
		s.holds("slots", "more", 2)
	})
}

func TestLoginsThatGot503AreNotCharged(t *testing.T) {
	login := keyed("login", core.SlidingWindow(5, 15*time.Minute))
	login.Settle, login.Ban, login.Failure = core.OnlyStatuses(http.StatusUnauthorized), time.Hour, core.FailClosed
	onEachSite(t, 1, []core.Rule{login}, func(s *site) {
		s.stall(func() {
			var running sync.WaitGroup
			for range 5 {
				running.Go(func() {
					_, err := s.policies[0].Acquire(s.t.Context(), core.Call{Key: "ann"})
					want(s.t, "unavailable", errors.Is(err, core.ErrUnavailable), true)
				})
			}
			running.Wait()
		})
		s.holds("login", "ann", 5)
	})
}

func TestRunningInstancesRefillAnEmptyRedis(t *testing.T) {
	quota := keyed("quota", core.PerDay(100))
	quota.Ban = 2 * time.Hour
	onEachSite(t, 3, []core.Rule{quota}, func(s *site) {
		const customers = 40 // enough for every node
		for i := range customers {
			s.rush(strconv.Itoa(i), 2, 10)
		}
		s.rush("forgiven", 2, 10)
		s.rush("bot", 4, 10)
		_, err := s.fleet[0].Reset(s.t.Context(), "quota", "forgiven")
		redisMust(s.t, err)

		s.each((*redistest.Server).Restart)
		for _, lim := range s.fleet {
			redisWithin(s.t, redisPatience, "Redis is back", func() bool { return lim.Ping(s.t.Context()) == nil })
		}
		for i := range customers {
			s.holds("quota", strconv.Itoa(i), 40)
		}
		s.holds("quota", "bot", 0)
		want(s.t, "the bot is banned", s.standing("quota", "bot").Banned, true)
		s.holds("quota", "forgiven", 100)
	})
}

func TestAUserWhoIsServedNothingIsNotBanned(t *testing.T) {
	user := keyed("user", core.PerMinute(5))
	user.Ban = time.Hour
	onEachSite(t, 1, []core.Rule{user, core.Global("all", core.PerHour(1))}, func(s *site) {
		want(s.t, "the one that is served", s.rush("first", 1, 1), 1)
		for u := range 8 {
			var running sync.WaitGroup
			for range 8 {
				running.Go(func() {
					d, err := s.policies[0].Allow(s.t.Context(), "user"+strconv.Itoa(u))
					if err != nil || d.Rule != "all" || d.RetryAfter < 50*time.Minute {
						s.t.Errorf("got %+v, %v; want the global limit's refusal", d, err)
					}
				})
			}
			running.Wait()
			s.holds("user", "user"+strconv.Itoa(u), 5)
		}
	})
}
