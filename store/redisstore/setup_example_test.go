package redisstore_test

import (
	"context"
	"crypto/tls"
	"log"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store/redisstore"
)

// Instances that use the same Redis and namespace hold one limit between them.
func ExampleNew() {
	rdb := redis.NewClient(&redis.Options{Addr: "localhost:6379"})
	lim := core.New(core.WithStore(redisstore.New(rdb, "shop")))
	defer lim.Close()

	if err := lim.Ping(context.Background()); err != nil {
		log.Print(err) // requests are counted locally until Redis works
	}
}

func ExampleNew_sentinel() {
	rdb := redis.NewFailoverClient(&redis.FailoverOptions{
		MasterName:    "main",
		SentinelAddrs: []string{"sentinel-1:26379", "sentinel-2:26379", "sentinel-3:26379"},
	})
	lim := core.New(core.WithStore(redisstore.New(rdb, "shop")))
	defer lim.Close()
}

func ExampleNew_cluster() {
	rdb := redis.NewClusterClient(&redis.ClusterOptions{
		Addrs: []string{"redis-1:6379", "redis-2:6379", "redis-3:6379"},
	})
	lim := core.New(core.WithStore(redisstore.New(rdb, "shop")))
	defer lim.Close()
}

func ExampleNew_ring() {
	rdb := redis.NewRing(&redis.RingOptions{
		Addrs: map[string]string{"a": "redis-1:6379", "b": "redis-2:6379"},
	})
	lim := core.New(core.WithStore(redisstore.New(rdb, "shop")))
	defer lim.Close()
}

func ExampleNew_userAndTLS() {
	rdb := redis.NewClient(&redis.Options{
		Addr:      "redis.example.com:6380",
		Username:  "weir",
		Password:  os.Getenv("REDIS_PASSWORD"),
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS12},
	})
	lim := core.New(core.WithStore(redisstore.New(rdb, "shop")))
	defer lim.Close()
}

// Logins stop while Redis is down, and everything else is counted locally.
func ExampleNew_failClosed() {
	rdb := redis.NewClient(&redis.Options{Addr: "localhost:6379"})
	lim := core.New(core.WithStore(redisstore.New(rdb, "shop")), core.WithTimeout(100*time.Millisecond))
	defer lim.Close()

	lim.Policy(core.Rule{
		Name:    "login",
		Key:     keyfunc.IP(),
		Limits:  []core.Limit{core.PerMinute(5)},
		Failure: core.FailClosed,
	})
}

func Example_reserves() {
	rdb := redis.NewClient(&redis.Options{Addr: "localhost:6379"})
	lim := core.New(core.WithStore(redisstore.New(rdb, "shop")), core.WithReserves())
	defer lim.Close()
}
