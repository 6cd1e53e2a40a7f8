package e2e

import (
	"net"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
)

// redisSurvives runs a fault under load. Redis must work when fault returns.
func redisSurvives[C redis.UniversalClient](t *testing.T, connect func() C, losses int, fault func(*redisSurge)) {
	s := redisStartSurge(t, redisFleet(t, connect, redisTimeout))
	fault(s)
	s.recovers()
	s.check(losses, redisInstance(t, connect(), redisPatience))
}

func TestRedisServerFaults(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name   string
		losses int
		fault  func(*redisSurge, *redistest.Server)
	}{
		{"kill and restart", 1, func(s *redisSurge, server *redistest.Server) {
			server.Kill()
			s.suffer()
			server.Restart()
		}},
		{"freeze", 0, func(s *redisSurge, server *redistest.Server) {
			server.Freeze()
			s.suffer()
			server.Thaw()
		}},
		{"SCRIPT FLUSH", 0, func(s *redisSurge, server *redistest.Server) {
			for range 10 {
				redisMust(s.t, server.Client().ScriptFlush(s.t.Context()).Err())
				s.goOn(20)
			}
			redisHardlyDegraded(s)
		}},
		{"maxmemory", 0, func(s *redisSurge, server *redistest.Server) {
			admin := server.Client()
			redisMust(s.t, admin.ConfigSet(s.t.Context(), "maxmemory", "32mb").Err())
			redisMust(s.t, admin.SetRange(s.t.Context(), "ballast", 40<<20, "x").Err())
			s.suffer()
			// An operator can still act.
			redisMust(s.t, s.fleet[0].Override(s.t.Context(), core.Override{Rule: "customer", Key: "bot", Limits: []core.Limit{core.PerHour(0)}}))
			redisWithin(s.t, redisRecovery, "the override arrives", func() bool { return len(s.fleet[1].Overrides()) == 1 })
			redisMust(s.t, admin.Del(s.t.Context(), "ballast").Err())
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t)
			redisSurvives(t, server.Client, tc.losses, func(s *redisSurge) { tc.fault(s, server) })
		})
	}
}

// redisHardlyDegraded allows for a busy machine that misses a timeout now and then.
func redisHardlyDegraded(s *redisSurge) {
	var degraded uint64
	for _, lim := range s.fleet {
		degraded += lim.Stats().Rules[0].Degraded
	}
	if all := uint64(s.customers.Load()); degraded > all/4 {
		s.t.Errorf("%d of %d customers were decided without Redis", degraded, all)
	}
}

func TestRedisNetworkFaults(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ name, toxic, attributes string }{
		{"latency past the timeout", "latency", `{"latency":400}`},
		{"latency around the timeout", "latency", `{"latency":200,"jitter":150}`},
		{"cut after the script has run", "limit_data", `{"bytes":1500}`}, // of replies on each connection
		{"black hole", "timeout", `{"timeout":0}`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			proxy := redisBehindProxy(t, redistest.Start(t).Addr)
			redisSurvives(t, proxy.client, 0, func(s *redisSurge) {
				proxy.poison(tc.toxic, tc.attributes)
				if tc.toxic == "limit_data" { // the call is asked again, so this is no outage
					s.goOn(300)
					redisHardlyDegraded(s)
				} else {
					s.suffer()
				}
				proxy.heal()
			})
		})
	}
}

var redisCrashes = map[string]func(*redistest.Server){
	"killed": (*redistest.Server).Kill,
	"frozen": (*redistest.Server).Freeze,
}

func TestRedisSentinelFailover(t *testing.T) {
	t.Parallel()
	for name, crash := range redisCrashes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			servers := redistest.StartSentinel(t)
			redisSurvives(t, servers.Client, 1, func(*redisSurge) {
				crash(servers.Primary)
				redisPromoted(t, servers.Replica.Client())
			})
		})
	}
}

func TestRedisClusterFailover(t *testing.T) {
	t.Parallel()
	for name, crash := range redisCrashes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := redistest.StartCluster(t, 3, 1)
			// With this read timeout, a client that asks the frozen node for the
			// new map hears nothing for longer than recovery may take.
			connect := func() *redis.ClusterClient {
				client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs(), ReadTimeout: time.Minute})
				t.Cleanup(func() { _ = client.Close() })
				return client
			}
			redisSurvives(t, connect, 1, func(s *redisSurge) {
				crash(cluster.Nodes[0]) // which also has the fleet's own keys
				redisPromoted(t, cluster.Nodes[3].Client())
				s.recovers()
				cluster.Nodes[0].Kill() // a new client would wait on it for its first map
			})
		})
	}
}

func TestRedisSlotsMove(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 3, 0, "--cluster-node-timeout", "30000")
	redisSurvives(t, cluster.Client, 0, func(s *redisSurge) {
		moved := 0
		for i, node := range cluster.Nodes {
			// The caps' slot, the fleet's, and one with customers only.
			for _, pattern := range []string{"*:window:*", "*:instances", "*:customer:*"} {
				if keys := node.Client().Keys(t.Context(), pattern).Val(); len(keys) > 0 && moved < 5 {
					redisMoveSlot(s, keys[0], node, cluster.Nodes[(i+1)%3], cluster.Nodes[(i+2)%3])
					moved++
				}
			}
		}
		if moved < 3 {
			t.Errorf("only %d slots were moved", moved)
		}
		redisHardlyDegraded(s)
	})
}

// redisMoveSlot moves a key's slot a few keys at a time, as redis-cli does.
func redisMoveSlot(s *redisSurge, key string, source, target, third *redistest.Server) {
	t, ctx := s.t, s.t.Context()
	from, to := source.Client(), target.Client()
	slot := int(from.ClusterKeySlot(ctx, key).Val())
	fromID, toID := from.ClusterMyID(ctx).Val(), to.ClusterMyID(ctx).Val()
	redisMust(t, to.Do(ctx, "cluster", "setslot", slot, "importing", fromID).Err())
	redisMust(t, from.Do(ctx, "cluster", "setslot", slot, "migrating", toID).Err())
	host, port, err := net.SplitHostPort(target.Addr)
	redisMust(t, err)
	for {
		keys, err := from.ClusterGetKeysInSlot(ctx, slot, 5).Result()
		if redisMust(t, err); len(keys) == 0 {
			break
		}
		args := []any{"migrate", host, port, "", 0, 5000, "keys"}
		for _, key := range keys {
			args = append(args, key)
		}
		redisMust(t, from.Do(ctx, args...).Err())
		s.goOn(10)
	}
	for _, node := range []*redis.Client{to, from, third.Client()} {
		redisMust(t, node.Do(ctx, "cluster", "setslot", slot, "node", toID).Err())
	}
	s.goOn(30)
}
