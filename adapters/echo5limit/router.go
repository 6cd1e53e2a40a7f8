package echo5limit

import (
	"net/http"

	"github.com/labstack/echo/v5"

	"github.com/weir/weir/adapters/internal/gate"
)

// A router is one pointer, so it becomes a keyfunc.Router without an allocation.
type router struct{ c *echo.Context }

func (rt router) Route(r *http.Request) string {
	route, _ := rt.find(r, "")
	return route
}

func (rt router) Param(r *http.Request, name string) string {
	value := rt.c.Param(name)
	if value == "" {
		_, value = rt.find(r, name)
	}
	return gate.Decode(r.URL, value)
}

func (rt router) Value(key any) any {
	if name, ok := key.(string); ok {
		return rt.c.Get(name)
	}
	return nil
}

// find routes the request itself if Echo has not, as in Pre.
func (rt router) find(r *http.Request, name string) (route, param string) {
	c := rt.c
	if e := c.Echo(); e != nil && c.Path() == "" {
		c = e.AcquireContext()
		defer e.ReleaseContext(c)
		gate.Foresee(r, func(r *http.Request) string { return lookUp(c, r) })
	}
	if c.Get(echo.ContextKeyHeaderAllow) != nil { // the path has routes, but not for this method
		return "", ""
	}
	return c.Path(), c.Param(name)
}

func lookUp(scratch *echo.Context, r *http.Request) string {
	scratch.Reset(r, nil)
	scratch.Echo().Router().Route(scratch)
	return scratch.Path()
}
