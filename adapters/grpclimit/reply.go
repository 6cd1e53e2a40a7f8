package grpclimit

import (
	"maps"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// A reply is a gate.ForeignHeader. It gathers a call's metadata until that is sent,
// since gRPC can only add to metadata, and not replace it.
type reply struct {
	mu sync.Mutex // a handler may call Check from several goroutines

	// Most replies have only the standing, and need no map. At most one of these is set.
	standing *[3]string
	md       metadata.MD
}

func standingMetadata(values *[3]string) metadata.MD {
	return metadata.MD{"x-ratelimit-limit": values[0:1:1], "x-ratelimit-remaining": values[1:2:2], "x-ratelimit-reset": values[2:3:3]}
}

// edit calls f with the reply as a map.
func (r *reply) edit(f func(metadata.MD)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.standing != nil {
		r.md, r.standing = standingMetadata(r.standing), nil
	} else if r.md == nil {
		r.md = metadata.MD{}
	}
	f(r.md)
}

func (r *reply) Set(name, value string) { r.edit(func(md metadata.MD) { md.Set(name, value) }) }
func (r *reply) Del(name string)        { r.edit(func(md metadata.MD) { md.Delete(name) }) }

func (r *reply) Get(name string) (value string) {
	r.edit(func(md metadata.MD) { value = strings.Join(md.Get(name), "") })
	return value
}

func (r *reply) IsEmpty() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.standing == nil && r.md == nil
}

func (r *reply) SetStanding(values *[3]string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.md == nil {
		r.standing = values
	} else {
		maps.Copy(r.md, standingMetadata(values))
	}
}

// metadata returns a map of the caller's own, or nil if the reply is empty.
func (r *reply) metadata() metadata.MD {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.standing != nil {
		return standingMetadata(r.standing)
	}
	return maps.Clone(r.md)
}

// setHeader adds the reply to a call's header. Making the map would be a fifth of a
// call's time, so it lends one to gRPC's own transport, which copies what it is given.
func (r *reply) setHeader(transport grpc.ServerTransportStream) error {
	r.mu.Lock()
	standing := r.standing
	r.mu.Unlock()
	if standing == nil || !isGRPCsOwn(transport) {
		if md := r.metadata(); md != nil {
			return transport.SetHeader(md)
		}
		return nil
	}
	l := loans.Get().(*loan)
	l.values = *standing
	err := transport.SetHeader(l.md)
	loans.Put(l)
	return err
}

// A loan is a map whose values are those beside it.
type loan struct {
	values [3]string
	md     metadata.MD
}

var loans = sync.Pool{New: func() any {
	l := new(loan)
	l.md = standingMetadata(&l.values)
	return l
}}

var ownTransport atomic.Value // its reflect.Type, once one has been seen

func isGRPCsOwn(transport grpc.ServerTransportStream) bool {
	t := reflect.TypeOf(transport)
	if ownTransport.Load() == any(t) {
		return true
	}
	own := t.Kind() == reflect.Pointer && t.Elem().PkgPath() == "google.golang.org/grpc/internal/transport"
	if own {
		ownTransport.Store(t)
	}
	return own
}
