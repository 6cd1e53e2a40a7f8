// Package fiberlimit limits Fiber v3 applications. It is a module of its own.
//
//	app.Use(fiberlimit.By(keyfunc.IP(), core.PerMinute(100)))
//
// The middleware goes on the whole application, a group or one route. Wherever it
// is, rules see the route that the request will reach, and its parameters. A
// refusal is an error that holds a *fiber.Error, and Fiber's default error handler
// sends it as a problem body. keyfunc.User reads what earlier middleware stored
// with c.Locals.
//
// A breaker's deadline is on c.Context(). Fiber does not end that context when a
// client leaves, so a queued request keeps its turn.
package fiberlimit

import (
	"maps"
	"strings"
	"unsafe"

	"github.com/gofiber/fiber/v3"

	"github.com/weir/weir/adapters/internal/gate"
	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
)

// New returns middleware that applies p. It panics if p is nil.
func New(p *core.Policy, opts ...Option) fiber.Handler {
	g := gate.New(p, opts)
	return func(c fiber.Ctx) error {
		var v gate.Verdict
		defer v.End()
		src, h := newSource(c), headerOf(c)
		plain := g.AdmitForeign(unsafe.Pointer(h.ResponseHeader), h, src, &v)
		if v.Ticket == nil { // which would keep it
			src.release()
		}
		switch {
		case plain:
			return next(g, c, &v)
		case v.Decision.Allowed:
			return run(g, c, src, &v)
		}
		_, err := refuse(g, c, &v)
		return err
	}
}

// By returns middleware that gives each key the limits, counted in memory.
// It panics if key is nil.
func By(key keyfunc.Func, limits ...core.Limit) fiber.Handler { return New(gate.By(key, limits)) }

// Check applies p inside a handler, with what only the handler knows, such as an
// account name from the body. An error is the refusal, which the handler must
// return. Otherwise end the ticket as [core.Policy.Acquire] says; it may outlive c.
func Check(c fiber.Ctx, p *core.Policy, call core.Call, opts ...Option) (*core.Ticket, error) {
	g, src, h := gate.New(p, opts), newSource(c), headerOf(c)
	v := g.CheckForeign(unsafe.Pointer(h.ResponseHeader), h, src, owned(call))
	if v.Decision.Allowed {
		src.detach()
		return v.Ticket, nil
	}
	problem, err := refuse(g, c, &v)
	if err == nil { // a refusal handler has answered, and the caller must still stop
		err = answered(c, problem)
	}
	return v.Ticket, err
}

// Usage is [core.Policy.Usage] for the client of c.
func Usage(c fiber.Ctx, p *core.Policy, call core.Call) ([]core.Standing, error) {
	src := newSource(c)
	defer src.release()
	return gate.Usage(p, request.Foreign, src, owned(call))
}

// owned copies a call's keys, which may point into Fiber's buffers.
func owned(call core.Call) core.Call {
	call.Key, call.Plan, call.Keys = strings.Clone(call.Key), strings.Clone(call.Plan), maps.Clone(call.Keys)
	for rule, key := range call.Keys {
		call.Keys[rule] = strings.Clone(key)
	}
	return call
}
