// Package chilimit limits Chi applications.
//
//	r.Use(chilimit.By(keyfunc.IP(), core.PerMinute(100)))
//
// The middleware goes on a router, a group or one route. Wherever it is, rules
// see the whole pattern of the route that the request will reach, without a
// final slash, and its parameters.
package chilimit

import (
	"net/http"
	"net/netip"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/weir/weir/adapters/internal/gate"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

// New returns middleware that applies p. It panics if p is nil.
func New(p *core.Policy, opts ...Option) func(http.Handler) http.Handler {
	g := gate.New(p, opts)
	return func(next http.Handler) http.Handler {
		mux, _ := next.(*chi.Mux)
		return gate.NewHandler(g, router{around: mux}, next)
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
	return gate.CheckHTTP(gate.New(p, opts), w, r, router{}, call)
}

// Usage is [core.Policy.Usage] for the client of r.
func Usage(r *http.Request, p *core.Policy, call core.Call) ([]core.Standing, error) {
	return gate.Usage(p, r, router{}, call)
}

// ClientIP keys a request by the address that one of Chi's ClientIPFrom
// middlewares has found, or by the socket's peer if none has. Do not use Chi's
// RealIP: it believes any client's headers.
func ClientIP() keyfunc.Func {
	return keyfunc.Address(func(r keyfunc.Request) netip.Addr {
		return middleware.GetClientIPAddr(r.HTTP().Context())
	})
}
