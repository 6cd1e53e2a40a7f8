package echolimit

import (
	"cmp"
	"net/http"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/weir/weir/adapters/internal/gate"
)

// A router is pooled, since an echo.Context is too large to become a
// keyfunc.Router without an allocation.
type router struct{ c echo.Context }

var routers = sync.Pool{New: func() any { return new(router) }}

func newRouter(c echo.Context) *router {
	rt := routers.Get().(*router)
	rt.c = c
	return rt
}

func (rt *router) release() {
	rt.c = nil
	routers.Put(rt)
}

func (rt *router) Route(r *http.Request) string {
	route, _ := rt.find(r, "")
	return route
}

func (rt *router) Param(r *http.Request, name string) string {
	value := rt.c.Param(name)
	if value == "" {
		_, value = rt.find(r, name)
	}
	return gate.Decode(r.URL, value)
}

func (rt *router) Value(key any) any {
	if name, ok := key.(string); ok {
		return rt.c.Get(name)
	}
	return nil
}

// find routes the request itself if Echo has not, as in Pre.
func (rt *router) find(r *http.Request, name string) (route, param string) {
	c := rt.c
	if c.Path() == "" {
		e := c.Echo()
		c = e.AcquireContext()
		defer e.ReleaseContext(c)
		gate.Foresee(r, func(r *http.Request) string { return lookUp(c, r) })
	}
	if c.Get(echo.ContextKeyHeaderAllow) != nil { // the path has routes, but not for this method
		return "", ""
	}
	return c.Path(), c.Param(name)
}

func lookUp(scratch echo.Context, r *http.Request) string {
	e := scratch.Echo()
	scratch.Reset(r, nil)
	cmp.Or(e.Routers()[r.Host], e.Router()).Find(r.Method, echo.GetPath(r), scratch)
	return scratch.Path()
}
