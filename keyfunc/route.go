package keyfunc

import (
	"hash/maphash"
	"sync/atomic"

	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/ready"
)

// Route keys a request by its method and the pattern of its route, as the router
// writes it: "GET /users/:id". HEAD counts as GET, and methods that net/http has
// no constant for all read "OTHER". Requests that match no route share the key
// "(unmatched)". On an outbound request Route is [Host].
func Route() Func { return described(ready.Description{Kind: ready.Route}, route) }

func route(r Request) string {
	if r.state().Outbound {
		return host(r)
	}
	pattern := r.Route()
	if pattern == "" {
		if s := r.state(); s.Router == nil {
			s.Mistake = hiddenRoute
		}
		return keytext.Unmatched
	}
	return routeKey(keytext.Method(r.state().Method()), pattern)
}

type routeEntry struct{ method, pattern, key string }

// routeKeys is a hash table whose slots are written once, so reading takes no
// lock and its size is bounded. A route that finds no slot costs an allocation.
var (
	routeKeys [4096]atomic.Pointer[routeEntry]
	routeSeed = maphash.MakeSeed()
)

// routeProbes leaves room for every method of one pattern, which hash alike.
const routeProbes = 16

func routeKey(method, pattern string) string {
	hash := maphash.String(routeSeed, pattern)
	for i := range uint64(routeProbes) {
		slot := &routeKeys[(hash+i)%uint64(len(routeKeys))]
		e := slot.Load()
		if e == nil {
			// The parts are cut from the key, so that no request's memory is kept.
			key := method + " " + pattern
			slot.CompareAndSwap(nil, &routeEntry{key[:len(method)], key[len(method)+1:], key})
			return key
		}
		if e.method == method && e.pattern == pattern {
			return e.key
		}
	}
	return method + " " + pattern
}
