package redisstore_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
)

// exactOnManyKeys has two instances ask for more than 32 keys and a global rule allow.
func exactOnManyKeys(t *testing.T, connect func() redis.UniversalClient) {
	t.Helper()
	stores := []*redisstore.Store{redisstore.New(connect(), "shop"), redisstore.New(connect(), "shop")}
	var passed, both atomic.Int64
	together(32, func(key string) {
		for i := range 24 {
			if takes(t, stores[i%2], patience, charge("user", key, 100), charge("all", "", 100)) {
				both.Add(1)
			}
			if takes(t, stores[i%2], patience, charge("api", key, 10)) {
				passed.Add(1)
			}
		}
	})
	if passed.Load() != 320 || both.Load() != 100 {
		t.Errorf("%d passed by key and %d globally, want 320 and 100", passed.Load(), both.Load())
	}
	must(t, redisstore.New(connect(), "shop").Ping(t.Context()))
	if found, err := redisstore.New(connect(), "shop").Reset(t.Context(), "api", "client7"); !found || err != nil {
		t.Errorf("Reset: %v, %v", found, err)
	}
}

func TestAShardedServerBehindOneAddress(t *testing.T) {
	t.Parallel()
	node := redistest.StartCluster(t, 1, 0).Nodes[0]
	exactOnManyKeys(t, func() redis.UniversalClient { return node.Client() })
}

// A rerouter is a hook that answers scripts in place of the client's own server.
type rerouter struct {
	countingHook
	process redis.ProcessHook
}

func (r *rerouter) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if strings.HasPrefix(cmd.Name(), "eval") {
			return r.process(ctx, cmd)
		}
		return next(ctx, cmd)
	}
}

func TestAProxyThatRoutesByTheFirstKey(t *testing.T) {
	t.Parallel()
	front, backs := redistest.Start(t), []*redis.Client{redistest.Start(t).Client(), redistest.Start(t).Client()}
	exactOnManyKeys(t, func() redis.UniversalClient {
		client := front.Client()
		client.AddHook(&rerouter{process: func(ctx context.Context, cmd redis.Cmder) error {
			return backs[store.DigestOf(fmt.Sprint(cmd.Args()[3]))[0]%2].Process(ctx, cmd)
		}})
		return client
	})
}

func wantSetupError(t *testing.T, what string, err error, phrase string) {
	t.Helper()
	if !errors.Is(err, store.ErrSetup) || !strings.Contains(err.Error(), phrase) {
		t.Errorf("%s: %v, want a set-up error with %q", what, err, phrase)
	}
}

func TestSetUpsThatCanNeverWork(t *testing.T) {
	t.Parallel()
	locked, open := redistest.Start(t, "--requirepass", "sesame"), redistest.Start(t)
	withoutStruct := open.Client()
	withoutStruct.AddHook(&rerouter{process: func(_ context.Context, cmd redis.Cmder) error {
		cmd.SetErr(errors.New("ERR Script attempted to access nonexistent global variable 'struct'")) // as miniredis says
		return cmd.Err()
	}})
	cluster := redistest.StartCluster(t, 2, 0)
	for name, tc := range map[string]struct {
		client redis.UniversalClient
		phrase string
	}{
		"a wrong password":  {redis.NewClient(&redis.Options{Addr: locked.Addr, Password: "barley"}), "correct Username and Password"},
		"no password":       {redis.NewClient(&redis.Options{Addr: locked.Addr}), "correct Username and Password"},
		"no such database":  {redis.NewClient(&redis.Options{Addr: open.Addr, DB: 99}), "correct DB"},
		"no struct library": {withoutStruct, "share one memstore.New()"},
		"one of many nodes": {cluster.Nodes[0].Client(), "NewClusterClient"},
		"no Cluster":        {redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{open.Addr}}), "use redis.NewClient"},
	} {
		s := redisstore.New(closeAtEnd(t, tc.client), "shop")
		wantSetupError(t, name+", Ping", s.Ping(t.Context()), tc.phrase)
		for range 5 {
			wantSetupError(t, name, s.ApplyWithin(t.Context(), patience, store.Take, oneCharge("ann")), tc.phrase)
		}
	}
}

func TestPingNamesEachMissingPermission(t *testing.T) {
	t.Parallel()
	server, rules := redistest.Start(t), documentedACL(t, "single")
	for _, missing := range rules {
		if missing[0] != '+' || slices.Contains([]string{"+info", "+publish", "+subscribe"}, missing) {
			continue
		}
		must(t, server.Client().ACLSetUser(t.Context(), "weir", append(slices.Clone(rules), "-"+missing[1:])...).Err())
		s := redisstore.New(closeAtEnd(t, redis.NewClient(&redis.Options{Addr: server.Addr, Username: "weir", Password: "PASSWORD"})), "shop")
		wantSetupError(t, "Ping without "+missing, s.Ping(t.Context()), missing[1:])
		if missing == "+zadd" {
			slot := []store.Charge{{Rule: "api", Key: "ann", Limit: store.Concurrent(1), Cost: 1}}
			wantSetupError(t, "a slot without +zadd", s.ApplyWithin(t.Context(), patience, store.Take, slot), "ACL")
			takes(t, s, patience, charge("api", "ann", 5))
		}
	}
}

func TestAServerWithoutINFOIsUp(t *testing.T) {
	t.Parallel()
	s := redisstore.New(redistest.Start(t, "--rename-command", "INFO", "HIDDEN").Client(), "shop")
	if servers := s.Report(t.Context()).Servers; !servers[0].Up || servers[0].HasMemory {
		t.Errorf("%+v", servers)
	}
}

// A wrappedClient is how a program adds methods to its client.
type wrappedClient struct{ redis.UniversalClient }

func TestAFrozenNodeBehindAWrapper(t *testing.T) {
	t.Parallel()
	servers, connect := topologies["Cluster"](t)
	for _, client := range []redis.UniversalClient{wrappedClient{connect(redis.UniversalOptions{})}, foreignClient{connect(redis.UniversalOptions{})}} {
		s := redisstore.New(client, "shop")
		together(100, func(key string) { takes(t, s, patience, charge("api", key, 1000)) })
		servers[1].Freeze()
		together(100, func(key string) {
			for range 5 {
				if err := s.ApplyWithin(t.Context(), time.Second, store.Take, []store.Charge{charge("api", key, 1000)}); (err != nil) != (nodeOf(key) == 1) {
					t.Errorf("%T: %s on node %d: %v", client, key, nodeOf(key), err)
					return
				}
			}
		})
		servers[1].Thaw()
	}
}

func TestFailoverFromAFrozenNode(t *testing.T) {
	t.Parallel()
	c := redistest.StartCluster(t, 3, 1)
	// The client would wait this long if it asked the frozen node for a new map.
	s := redisstore.New(wrappedClient{closeAtEnd(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.Addrs(), ReadTimeout: time.Minute}))}, "shop")
	takes(t, s, patience, charge("api", "ann", 1000))
	c.Nodes[nodeOf("ann")].Freeze()
	defer c.Nodes[nodeOf("ann")].Thaw()
	answers := func() bool { return s.ApplyWithin(t.Context(), usualTimeout, store.Peek, oneCharge("ann")) == nil }
	replica := c.Nodes[3+nodeOf("ann")].Client()
	within(t, patience, "the replica is promoted", func() bool {
		answers()
		return strings.Contains(replica.Info(t.Context(), "replication").Val(), "role:master")
	})
	within(t, recoveryTime, "the store follows", answers)
}
