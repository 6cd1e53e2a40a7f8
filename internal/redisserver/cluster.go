package redisserver

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

const slotCount = 16384

// A Cluster is a Redis Cluster that gives up on a node after one second, and
// serves the other slots meanwhile.
type Cluster struct {
	// Nodes starts with the p primaries, which share the slots evenly and in
	// order. Each later Nodes[i] starts as a replica of Nodes[i%p].
	Nodes []*Server
}

// StartCluster returns when every node knows every other and serves its slots.
// That takes two seconds, which Redis makes a new primary wait. The args go to
// each node, as in [Start].
func StartCluster(primaries, replicasEach int, args ...string) (*Cluster, error) {
	if primaries < 1 || replicasEach < 0 {
		return nil, fmt.Errorf("a Cluster needs 1 or more primaries with 0 or more replicas, got %d with %d", primaries, replicasEach)
	}
	c := new(Cluster)
	for range primaries * (1 + replicasEach) {
		node, err := Start(append([]string{
			"--cluster-enabled", "yes", "--cluster-node-timeout", "1000",
			"--cluster-require-full-coverage", "no", "--cluster-replica-validity-factor", "0",
		}, args...)...)
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		c.Nodes = append(c.Nodes, node)
	}
	if err := c.form(context.Background(), primaries); err != nil {
		return nil, errors.Join(fmt.Errorf("forming a Cluster: %w", err), c.Close())
	}
	return c, nil
}

func (c *Cluster) form(ctx context.Context, primaries int) error {
	clients := make([]*redis.Client, len(c.Nodes))
	for i, node := range c.Nodes {
		clients[i] = node.Client()
		defer clients[i].Close()
	}
	for i, client := range clients {
		_, err := client.Pipelined(ctx, func(p redis.Pipeliner) error {
			p.Do(ctx, "cluster", "set-config-epoch", i+1)
			if i < primaries {
				p.ClusterAddSlotsRange(ctx, i*slotCount/primaries, (i+1)*slotCount/primaries-1) // as ADDSLOTS, which Redis 6.2 has
			}
			for _, earlier := range c.Nodes[:i] {
				p.ClusterMeet(ctx, loopback, strconv.Itoa(earlier.port.Number))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for i := primaries; i < len(clients); i++ {
		if err := replicate(ctx, clients[i], clients[i%primaries]); err != nil {
			return err
		}
	}
	for _, client := range clients {
		if err := await(ctx, func(ctx context.Context) error { return seesAll(ctx, client, len(clients)) }); err != nil {
			return err
		}
	}
	return nil
}

func replicate(ctx context.Context, replica, primary *redis.Client) error {
	id, err := primary.Do(ctx, "cluster", "myid").Text()
	if err != nil {
		return err
	}
	// The command fails until the replica has heard of its primary.
	return await(ctx, func(ctx context.Context) error { return replica.ClusterReplicate(ctx, id).Err() })
}

// seesAll checks that node is ready. CLUSTER SLOTS lists a replica once it has synced.
func seesAll(ctx context.Context, node *redis.Client, nodes int) error {
	ranges, err := node.ClusterSlots(ctx).Result() // go-redis routes by this command
	if err != nil {
		return err
	}
	seen := 0
	for _, r := range ranges {
		seen += len(r.Nodes)
	}
	if seen != nodes {
		return fmt.Errorf("%v sees %d of %d nodes", node, seen, nodes)
	}
	return reports(node.ClusterInfo(ctx), "cluster_state:ok")
}

func reports(info *redis.StringCmd, line string) error {
	if strings.Contains(info.Val(), line) {
		return nil
	}
	return fmt.Errorf("want %s, got %v", line, info)
}

// Addrs returns the address of each node.
func (c *Cluster) Addrs() []string {
	addrs := make([]string, len(c.Nodes))
	for i, node := range c.Nodes {
		addrs[i] = node.Addr
	}
	return addrs
}

// Client returns a new client, which the caller closes.
func (c *Cluster) Client() *redis.ClusterClient {
	return redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.Addrs(), Password: c.Nodes[0].Password()})
}

// Close closes every node.
func (c *Cluster) Close() error { return closeAll(c.Nodes...) }

func closeAll(servers ...*Server) (err error) {
	for _, s := range servers {
		if s != nil {
			err = errors.Join(err, s.Close())
		}
	}
	return err
}
