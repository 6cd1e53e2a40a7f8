package redisstore

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// seekSuccessor looks for a replica that has taken over from a failed Cluster node.
//
// The client does not reload its map after a timeout. When told to, it may ask the
// frozen node, and then waits for its own read timeout. So until its map has caught
// up, the tags get a detour: a lane that sends straight to the promoted node.
func (r *routes) seekSuccessor(failed *lane, tag int) {
	cluster, ok := r.inner.(*redis.ClusterClient)
	if !ok || failed.node == nil || failed.detourFrom != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), connectTime)
	defer cancel()
	cluster.ReloadState(ctx)
	scratch := r.store.names.prefixes[tag] + "@ping"
	replica, err := cluster.SlaveForKey(ctx, scratch)
	if err != nil || replica == failed.node || replica.Del(ctx, scratch).Err() != nil {
		return
	}
	detour := &lane{store: r.store, node: replica, detourFrom: failed.node}
	for tag := range r.lanes {
		r.lanes[tag].CompareAndSwap(failed, detour)
	}
}

// client returns what the lane's calls are sent through.
func (l *lane) client() redis.UniversalClient {
	if l.detourFrom != nil {
		return l.node
	}
	return l.store.client
}
