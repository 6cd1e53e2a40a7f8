package redisstore

import (
	"context"
	"iter"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// mapInterval is how long the lanes may lag behind the client's own map.
const mapInterval = 100 * time.Millisecond

// routes says which tags share a server, and so a lane.
type routes struct {
	store *Store
	inner redis.UniversalClient // without the user's wrappers; decisions never go through it
	lanes [len(tags)]atomic.Pointer[lane]

	mapping        atomic.Bool
	obeysDeadlines bool // nothing in the client can outlast a context's deadline
}

func (r *routes) start(s *Store) {
	r.store, r.inner = s, unwrap(s.client)
	node, single := r.inner.(*redis.Client)
	_, cluster := r.inner.(*redis.ClusterClient)
	s.sharded.Store(!single)
	l := &lane{store: s, node: node}
	for tag := range r.lanes {
		if !single && !cluster { // any tag may have a server of its own
			l = &lane{store: s}
		}
		r.lanes[tag].Store(l)
	}
	if _, ring := r.inner.(*redis.Ring); ring {
		r.remap()
	}
	r.obeysDeadlines = obeysDeadlines(s.client)
}

// unwrap returns the client that a user's struct embeds.
func unwrap(client redis.UniversalClient) redis.UniversalClient {
	switch client.(type) {
	case *redis.Client, *redis.ClusterClient, *redis.Ring:
		return client
	}
	v := reflect.Indirect(reflect.ValueOf(client))
	for i := 0; v.Kind() == reflect.Struct && i < v.NumField(); i++ {
		if f := v.Type().Field(i); f.Anonymous && f.IsExported() && !v.Field(i).IsZero() {
			if inner, ok := reflect.TypeAssert[redis.UniversalClient](v.Field(i)); ok {
				return unwrap(inner)
			}
		}
	}
	return client
}

func (r *routes) of(tag int) *lane { return r.lanes[tag].Load() }

// all yields each lane once, with one of its tags.
func (r *routes) all() iter.Seq2[*lane, int] {
	return func(yield func(*lane, int) bool) {
		seen := make([]*lane, 0, len(tags))
		for tag := range tags {
			if l := r.of(tag); !slices.Contains(seen, l) {
				if seen = append(seen, l); !yield(l, tag) {
					return
				}
			}
		}
	}
}

// refresh follows the client's map in the background, since a Cluster client blocks until it has one.
func (r *routes) refresh() {
	switch r.inner.(type) {
	case *redis.ClusterClient, *redis.Ring:
		if !r.mapping.Swap(true) {
			go func() {
				r.remap()
				time.AfterFunc(mapInterval, func() { r.mapping.Store(false) })
			}()
		}
	}
}

func (r *routes) remap() {
	lanes := map[*redis.Client]*lane{}
	for l := range r.all() {
		if l.detourFrom == nil {
			lanes[l.node] = l
		}
	}
	for tag, key := range r.store.names.prefixes {
		var node *redis.Client
		var err error
		switch client := r.inner.(type) {
		case *redis.ClusterClient:
			node, err = client.MasterForKey(context.Background(), key)
		case *redis.Ring:
			node, err = client.GetShardClientForKey(key)
		}
		if err != nil {
			return // calls get the same error
		}
		if l := r.of(tag); l.detourFrom == node && !l.isOpen() {
			continue
		}
		if lanes[node] == nil {
			lanes[node] = &lane{store: r.store, node: node}
		}
		r.lanes[tag].Store(lanes[node])
	}
}
