// Package httplimit limits net/http handlers, and with [Transport] outbound calls.
//
//	limit := httplimit.By(keyfunc.IP(), core.PerMinute(100))
//	http.ListenAndServe(addr, limit(mux))
//
// The middleware goes around a whole ServeMux or around one handler. Either way,
// rules see the request's route and parameters.
package httplimit

import (
	"net/http"

	"github.com/weir/weir/adapters/internal/gate"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

// New returns middleware that applies p. It panics if p is nil.
func New(p *core.Policy, opts ...Option) func(http.Handler) http.Handler {
	g := gate.New(p, opts)
	return func(next http.Handler) http.Handler {
		router := g.Router
		if mux := muxOf(next); mux != nil && router == nil {
			router = MuxRouter(mux)
		}
		return gate.NewHandler(g, router, next)
	}
}

// By returns middleware that gives each key the limits, counted in memory.
// It panics if key is nil.
func By(key keyfunc.Func, limits ...core.Limit) func(http.Handler) http.Handler {
	return New(gate.By(key, limits))
}

// Check applies p inside a handler, with what only the handler knows, such as an
// account name from the body. If ok is false it has written the refusal, and the
// handler must return. Otherwise end the ticket as [core.Policy.Acquire] says.
func Check(w http.ResponseWriter, r *http.Request, p *core.Policy, call core.Call, opts ...Option) (t *core.Ticket, ok bool) {
	g := gate.New(p, opts)
	return gate.CheckHTTP(g, w, r, g.Router, call)
}

// Usage is [core.Policy.Usage] for the client of r. Of the options, only
// [WithRouter] matters to it.
func Usage(r *http.Request, p *core.Policy, call core.Call, opts ...Option) ([]core.Standing, error) {
	return gate.Usage(p, r, gate.New(p, opts).Router, call)
}
