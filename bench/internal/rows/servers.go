package rows

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/redisserver"
	"github.com/weir/weir/internal/redistest"
)

// servers starts Redis when a row first needs it.
type servers struct {
	single  *redisserver.Server
	cluster *redisserver.Cluster
	version string
}

// empty starts the place's servers if need be, and empties them.
func (s *servers) empty(p place) (err error) {
	if p == cluster && s.cluster == nil {
		s.cluster, err = redisserver.StartCluster(p.nodes, 0)
	} else if p == single && s.single == nil {
		s.single, err = redisserver.Start()
	}
	if err != nil {
		return err
	}
	return s.each(p, func(ctx context.Context, node *redis.Client) error {
		info := node.InfoMap(ctx, "server")
		s.version = info.Item("Server", "redis_version")
		return errors.Join(info.Err(), node.FlushAll(ctx).Err())
	})
}

// client returns a new client with default options, a round trip away from the place's servers.
func (s *servers) client(p place, roundTrip time.Duration) redis.UniversalClient {
	var dial func(context.Context, string, string) (net.Conn, error)
	if roundTrip > 0 {
		dial = redistest.Distant(roundTrip)
	}
	if p == cluster {
		return redis.NewClusterClient(&redis.ClusterOptions{Addrs: s.cluster.Addrs(), Dialer: dial})
	}
	return redis.NewClient(&redis.Options{Addr: s.single.Addr, Dialer: dial})
}

// each asks each of the place's servers, past the client that is being measured.
func (s *servers) each(p place, ask func(context.Context, *redis.Client) error) (err error) {
	nodes := []*redisserver.Server{s.single}
	if p == cluster {
		nodes = s.cluster.Nodes
	}
	for _, node := range nodes {
		client := node.Client()
		err = errors.Join(err, ask(context.Background(), client), client.Close())
	}
	return err
}

// cpu returns the nanoseconds of CPU that the place's servers have used between them.
func (s *servers) cpu(p place) (total float64, err error) {
	err = s.each(p, func(ctx context.Context, node *redis.Client) error {
		info := node.InfoMap(ctx, "cpu")
		for _, name := range []string{"used_cpu_user", "used_cpu_sys"} {
			seconds, err := strconv.ParseFloat(info.Item("CPU", name), 64)
			if err != nil {
				return fmt.Errorf("reading %s: %w", name, errors.Join(info.Err(), err))
			}
			total += seconds * 1e9
		}
		return nil
	})
	return total, err
}

// Servers names the Redis that was used, if any was, to end a sentence.
func (s *servers) Servers() string {
	if s.version == "" {
		return ""
	}
	return ", shared with Redis " + s.version
}

// Close stops the servers.
func (s *servers) Close() (err error) {
	if s.single != nil {
		err = s.single.Close()
	}
	if s.cluster != nil {
		err = errors.Join(err, s.cluster.Close())
	}
	return err
}
