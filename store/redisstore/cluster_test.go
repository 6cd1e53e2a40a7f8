package redisstore_test

import (
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store"
)

const tagCount, tagSlots = 16, 16384 / 16

func slotOf(key string) int { return int(store.DigestOf(key)[0])%tagCount*tagSlots + tagSlots/2 }

// nodeOf returns which of three even primaries holds a key's counters.
func nodeOf(key string) int { return slotOf(key) * 3 / 16384 }

func TestPolicyAcrossSlots(t *testing.T) {
	t.Parallel()
	_, connect := topologies["Cluster"](t)
	lim := limiterOn(t, connect(redis.UniversalOptions{}))
	p := lim.Policy(
		core.Global("all", core.PerHour(100)),
		core.ByRoute("route", core.FixedWindow(1000, time.Hour)),
		core.By("api", keyfunc.Given(), core.PerHour(2)),
	)
	ask := func(key string) core.Decision {
		ticket, err := p.Acquire(t.Context(), core.Call{Key: key, Keys: map[string]string{"route": "GET /search"}})
		if err != nil || ticket.Degraded {
			t.Errorf("%s: %+v, %v", key, ticket, err)
			return core.Decision{}
		}
		return ticket.Decision
	}
	used := func(rule, key string) int {
		standings, err := lim.Lookup(t.Context(), rule, key, "")
		must(t, err)
		return standings[0].Limit.Count() - standings[0].Remaining
	}

	for range 50 {
		ask("bot")
	}
	if all, route := used("all", ""), used("route", "GET /search"); all != 2 || route != 2 {
		t.Errorf("a refused client used %d of the global limit and %d of the route's, want 2", all, route)
	}

	const clients = 1000
	var passed atomic.Int64
	together(clients, func(key string) {
		if ask(key).Allowed {
			passed.Add(1)
		}
	})
	kept := 0
	for i := range clients {
		kept += used("api", "client"+strconv.Itoa(i))
	}
	if route := used("route", "GET /search"); passed.Load() != 98 || kept != 98 || route != 100 {
		t.Errorf("%d passed and clients were charged %d, want 98; the route %d, want 100", passed.Load(), kept, route)
	}
	if r := lim.StoreReport(t.Context()); len(r.Servers) != 3 {
		t.Errorf("the counters are on %+v, want three nodes", r.Servers)
	}
}

func TestDeadNodeDegradesOnlyItsCounters(t *testing.T) {
	t.Parallel()
	servers, connect := topologies["Cluster"](t)
	const timeout = time.Second
	lim := limiterOn(t, connect(redis.UniversalOptions{}), core.WithTimeout(timeout))
	p := perKey(lim, core.PerHour(1000))
	layered := lim.Policy(core.By("user", keyfunc.Given(), core.PerHour(1000)), core.Global("all", core.PerHour(1_000_000)))
	must(t, lim.Ping(t.Context()))
	dead := (nodeOf("") + 1) % 3 // not the one with the global counter

	for _, fault := range []struct{ begin, end func() }{
		{servers[dead].Freeze, servers[dead].Thaw},
		{servers[dead].Kill, servers[dead].Restart},
	} {
		fault.begin()
		together(200, func(key string) {
			time.Sleep(time.Duration(store.DigestOf(key)[1]) * timeout / 256)
			for range 5 {
				for _, p := range []*core.Policy{layered, p} {
					if d := allow(t, p, key); !d.Allowed || d.Degraded != (nodeOf(key) == dead) {
						t.Errorf("%s on node %d, while node %d is dead: %+v", key, nodeOf(key), dead, d)
						return
					}
				}
			}
		})
		before, _ := lim.Lookup(t.Context(), "all", "", "")
		together(200, func(key string) { allow(t, layered, key) })
		if after, _ := lim.Lookup(t.Context(), "all", "", ""); before[0].Remaining-after[0].Remaining != 200 {
			t.Errorf("the global counter went from %+v to %+v, want 200 charged in Redis", before, after)
		}
		fault.end()
		within(t, patience, "recovery", func() bool { return !lim.Stats().Degraded })
	}
}

func TestRingMovesADeadShardsCounters(t *testing.T) {
	t.Parallel()
	servers, connect := topologies["Ring"](t)
	p := perKey(limiterOn(t, connect(redis.UniversalOptions{}), core.WithTimeout(usualTimeout)), core.PerHour(5))
	servers[0].Kill()
	for i := range 50 {
		sharing(t, patience, p, "client"+strconv.Itoa(i))
	}
}

func TestTimeoutHoldsAfterARedirect(t *testing.T) {
	t.Parallel()
	servers, connect := topologies["Cluster"](t)
	var tp tap
	p := perKey(limiterOn(t, connect(redis.UniversalOptions{Dialer: tp.dial}), core.WithTimeout(usualTimeout)), core.PerHour(5))
	sharing(t, patience, p, "ann")
	within(t, patience, "each tag has had its first poll, which loads the script", func() bool {
		polled := map[string]bool{}
		for _, server := range servers {
			for _, slot := range keysLike(t, server.Client(), "*:@*:0") {
				tag, _, _ := strings.Cut(slot, "}")
				polled[tag] = true
			}
		}
		return len(polled) == 16
	})

	heir := servers[(nodeOf("ann")+1)%3].Client()
	must(t, heir.ScriptFlush(t.Context()).Err())
	for _, server := range servers { // a node keeps a slot in which it has keys
		must(t, server.Client().FlushAll(t.Context()).Err())
		must(t, server.Client().Do(t.Context(), "cluster", "setslot", slotOf("ann"), "node", heir.ClusterMyID(t.Context()).Val()).Err())
	}
	tp.swallowSource.Store(true)
	decidesInTime(t, p, "ann")
}
