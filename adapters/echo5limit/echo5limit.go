// Package echo5limit limits Echo v5 applications. For v4 there is echolimit.
//
//	e.Use(echo5limit.By(keyfunc.IP(), core.PerMinute(100)))
//
// The middleware goes on the whole application, a group or one route. A refusal
// is an error that holds an *echo.HTTPError, and Echo's default error handler
// sends it as a problem body. keyfunc.User reads what earlier middleware stored
// with c.Set.
package echo5limit

import (
	"github.com/labstack/echo/v5"

	"github.com/weir/weir/adapters/internal/gate"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

// New returns middleware that applies p. It panics if p is nil.
func New(p *core.Policy, opts ...Option) echo.MiddlewareFunc {
	g := gate.New(p, opts)
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c *echo.Context) error {
			var v gate.Verdict
			defer v.End()
			switch {
			case g.Admit(c.Response().Header(), c.Request(), router{c}, &v):
				return next(c)
			case v.Decision.Allowed:
				return run(g, c, next, &v)
			}
			_, err := refuse(g, c, &v)
			return err
		}
	}
}

// By returns middleware that gives each key the limits, counted in memory.
// It panics if key is nil.
func By(key keyfunc.Func, limits ...core.Limit) echo.MiddlewareFunc { return New(gate.By(key, limits)) }

// Check applies p inside a handler, with what only the handler knows, such as an
// account name from the body. An error is the refusal, which the handler must
// return. Otherwise end the ticket as [core.Policy.Acquire] says.
func Check(c *echo.Context, p *core.Policy, call core.Call, opts ...Option) (*core.Ticket, error) {
	g := gate.New(p, opts)
	v := g.Check(c.Response().Header(), c.Request(), router{c}, call)
	if v.Decision.Allowed {
		return v.Ticket, nil
	}
	problem, err := refuse(g, c, &v)
	if err == nil { // a refusal handler has answered, and the caller must still stop
		err = plainError(problem, v.Err)
	}
	return v.Ticket, err
}

// Usage is [core.Policy.Usage] for the client of c.
func Usage(c *echo.Context, p *core.Policy, call core.Call) ([]core.Standing, error) {
	return gate.Usage(p, c.Request(), router{c}, call)
}

func run(g *config, c *echo.Context, next echo.HandlerFunc, v *gate.Verdict) (err error) {
	outer := c.Request()
	res, _ := echo.UnwrapResponse(c.Response()) // nil behind a writer without Unwrap
	c.SetRequest(g.Enter(outer, v))
	defer func() { c.SetRequest(gate.Leave(outer, c.Request())) }()
	work := gate.Work{
		Serve: func() (int, error) {
			watch := gate.Watch{Tickets: v.Tickets()}
			defer watchResponse(c, &watch)()
			err = next(c)
			return watch.Status, err
		},
		Refuse: func(v *gate.Verdict) { _, err = refuse(g, c, v) },
		OnStatus: func(finish func(int)) {
			if res != nil {
				res.Before(func() { finish(res.Status) })
			}
		},
	}
	work.Run(v.Ticket)
	return err
}

// watchResponse is needed because Echo's own record misses a hijack, and whatever
// a writer in front of it holds back, as the one for HEAD does.
func watchResponse(c *echo.Context, watch *gate.Watch) (restore func()) {
	w := c.Response()
	if res, ok := w.(*echo.Response); ok { // which handlers may assert too
		return watch.Replace(&res.ResponseWriter)
	}
	c.SetResponse(watch.Wrap(w))
	return func() { c.SetResponse(w) }
}
