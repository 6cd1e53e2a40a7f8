package grpclimit

import (
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc/metadata"
)

// A reply is a gate.ForeignHeader. It gathers a call's metadata until that is sent,
// since gRPC can only add to metadata, and not replace it.
type reply struct {
	mu     sync.Mutex // a handler may call Check from several goroutines
	fields []field
	room   [3]field
}

type field struct {
	key   string
	value [1]string
}

// keyOf returns the metadata key for a header. The usual ones take no allocation.
func keyOf(name string) string {
	switch name {
	case "X-Ratelimit-Limit":
		return "x-ratelimit-limit"
	case "X-Ratelimit-Remaining":
		return "x-ratelimit-remaining"
	case "X-Ratelimit-Reset":
		return "x-ratelimit-reset"
	}
	return strings.ToLower(name)
}

func (r *reply) IsEmpty() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.fields) == 0
}

func (r *reply) Get(name string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := r.index(keyOf(name)); i >= 0 {
		return r.fields[i].value[0]
	}
	return ""
}

func (r *reply) Set(name, value string) {
	key := keyOf(name)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fields == nil {
		r.fields = r.room[:0]
	}
	r.drop(key)
	r.fields = append(r.fields, field{key, [1]string{value}})
}

func (r *reply) Del(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drop(keyOf(name))
}

// drop makes a new list, since metadata that has been handed out points into the old one.
func (r *reply) drop(key string) {
	if i := r.index(key); i >= 0 {
		r.fields = slices.Concat(r.fields[:i], r.fields[i+1:], make([]field, 1))[:len(r.fields)-1]
	}
}

func (r *reply) index(key string) int {
	for i := range r.fields {
		if r.fields[i].key == key {
			return i
		}
	}
	return -1
}

// metadata returns nil if there is none.
func (r *reply) metadata() metadata.MD {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.fields) == 0 {
		return nil
	}
	md := metadata.MD{}
	for i := range r.fields {
		md[r.fields[i].key] = r.fields[i].value[:]
	}
	return md
}
