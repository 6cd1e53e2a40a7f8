package core_test

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
)

// An instance is a limiter with one rule, of one request an hour and a ban.
type instance struct {
	*core.Limiter
	policy *core.Policy
}

func join(t *testing.T, client *redis.Client, namespace string) instance {
	t.Helper()
	lim := onRedis(t, client, namespace)
	return instance{lim, lim.Policy(banning(keyed("r", core.PerHour(1)), time.Hour))}
}

func (in instance) raise(t *testing.T, key string, lasting time.Duration) {
	t.Helper()
	must(t, in.Override(t.Context(), core.Override{Rule: "r", Key: key, Limits: limits(core.PerHour(5)), For: lasting}))
}

func (in instance) raised(t *testing.T, key string) bool { return peek(t, in.policy, key).Limit == 5 }

func eventually(t *testing.T, what string, limit time.Duration, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s: not within %v", what, limit)
		}
	}
}

func TestChangesReachEveryInstance(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		acl   string
		limit time.Duration
	}{
		"by Pub/Sub":              {"+@all", time.Second},
		"with no channel allowed": {"resetchannels", 5 * time.Second},
		"with no Pub/Sub command": {"-@pubsub", 5 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t)
			must(t, server.Client().Do(t.Context(), "ACL", "SETUSER", "default", c.acl).Err())
			a, b := join(t, server.Client(), "shop"), join(t, server.Client(), "shop")

			a.raise(t, secret, 0)
			equal(t, "in force here on return", a.raised(t, secret), true)
			eventually(t, "the override", c.limit, func() bool { return b.raised(t, secret) })
			must(t, b.Overrides()[0].Clear(t.Context()))
			eventually(t, "its clearing", c.limit, func() bool { return !a.raised(t, secret) })

			equal(t, "passes", passes(t, b.policy, "k", 2), 1)
			equal(t, "on the other instance", allow(t, a.policy, "k").Reason, core.Banned)
			equal(t, "found", reset(t, a.Limiter, "r", "k"), true)
			eventually(t, "the Reset", c.limit, func() bool { return allow(t, b.policy, "k").Allowed })
		})
	}
}

func TestResetClearsWhatOtherInstancesHoldInMemory(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a, b := join(t, server.Client(), "shop"), join(t, server.Client(), "shop")
	rule := scoped(keyed("own", core.PerHour(1)), core.Instance)
	a.Policy(rule)
	own := b.Policy(rule)
	passes(t, b.policy, "k", 2)
	allow(t, own, "k")
	reset(t, a.Limiter, "r", "k")
	reset(t, a.Limiter, "own", "k")
	eventually(t, "the Reset", time.Second, func() bool { return peek(t, own, "k").Allowed })
	must(t, b.Close())
	equal(t, "allowed without the store, the known ban being gone", allow(t, b.policy, "k").Allowed, true)
}

func TestALaterInstanceStartsWithTheOverrides(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	first := join(t, server.Client(), "shop")
	first.raise(t, secret, 0)
	first.raise(t, "timed", time.Hour)
	first.raise(t, "brief", 200*time.Millisecond)
	eventually(t, "the end of the brief one", 2*time.Second, func() bool { return !first.raised(t, "brief") })
	must(t, first.Close())
	wantIs(t, first.ClearOverride(t.Context(), core.Override{Rule: "r", Key: secret}), core.ErrUnavailable)

	later := join(t, server.Client(), "shop")
	equal(t, "raised", [...]bool{later.raised(t, secret), later.raised(t, "timed"), later.raised(t, "brief")}, [...]bool{true, true, false})
}

func TestAnOverrideThatDoesNotFitAnInstancesRuleIsIgnored(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	queue := core.Override{Rule: "r", AllKeys: true, Limits: limits(core.LeakyBucket(1, time.Second, 9))}
	must(t, join(t, server.Client(), "shop").Override(t.Context(), queue))
	lim := onRedis(t, server.Client(), "shop")
	equal(t, "limit", peek(t, lim.Policy(settling(keyed("r", core.PerHour(3)), core.Reported)), "k").Limit, 3)
	wantLogged(t, lim, "ignoring an override", 1)
}

func TestOverridesOutliveARestartOfRedis(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a := join(t, server.Client(), "shop")
	a.raise(t, "k", 0)
	server.Kill()
	d := allow(t, a.policy, "k")
	equal(t, "in force in the outage", d.Degraded && d.Limit == 5, true)
	wantIs(t, a.ClearOverride(t.Context(), core.Override{Rule: "r", Key: "k"}), core.ErrUnavailable)

	server.Restart()
	later := join(t, server.Client(), "shop")
	eventually(t, "the override, written back", 10*time.Second, func() bool { return later.raised(t, "k") })
	equal(t, "still in force", a.raised(t, "k"), true)
}

func TestNamespacesShareNothing(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	other := join(t, server.Client(), "shop:eu")
	a, b := join(t, server.Client(), "shop"), join(t, server.Client(), "shop")
	equal(t, "passes", passes(t, a.policy, "k", 2)+passes(t, other.policy, "k", 2), 2)
	reset(t, a.Limiter, "r", "k")
	a.raise(t, "j", 0)
	eventually(t, "the fleet in step", 5*time.Second, func() bool { return b.raised(t, "j") && a.Stats().Instances == 2 })
	equal(t, "the other's ban", peek(t, other.policy, "k").Reason, core.Banned)
	for _, in := range []instance{other, join(t, server.Client(), "blog")} {
		equal(t, "overrides and instances elsewhere", [...]int{len(in.Overrides()), in.Stats().Instances}, [...]int{0, 1})
	}
}

func TestASharedLimitIsDividedByTheInstancesLastSeen(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a := join(t, server.Client(), "shop")
	join(t, server.Client(), "shop")
	eventually(t, "two instances", 5*time.Second, func() bool { return a.Stats().Instances == 2 })
	server.Kill()
	equal(t, "left of the share", allow(t, a.Policy(core.Global("all", core.PerHour(9))), "").Remaining, 4)
}
