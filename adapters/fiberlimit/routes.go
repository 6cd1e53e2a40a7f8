package fiberlimit

import (
	"net/url"
	"reflect"
	"strings"
	"sync"

	"github.com/gofiber/fiber/v3"
	"github.com/valyala/fasthttp"
)

// routes finds where a request is going. In middleware, Fiber names the
// middleware's own prefix as the route, and has no parameters yet. So the
// application has a twin, with the same routes and no middleware, whose handlers
// only say which of them has run.
type routes struct {
	twin      fasthttp.RequestHandler
	endpoints map[*fiber.Handler]bool // the first handler of each route that is no middleware's
	handlers  uint32                  // how many the application had
}

const routesKey = "github.com/weir/weir/routes"

var building sync.Mutex

func routesOf(app *fiber.App) *routes {
	current := func() *routes {
		if rs, ok := fiber.GetState[*routes](app.State(), routesKey); ok && rs != nil && rs.handlers == app.HandlersCount() {
			return rs
		}
		return nil
	}
	if rs := current(); rs != nil {
		return rs
	}
	building.Lock()
	defer building.Unlock()
	rs := current()
	if rs == nil {
		if !app.State().Has(routesKey) { // the count stays the same when a route is replaced
			app.Hooks().OnRoute(func(fiber.Route) error { app.State().Set(routesKey, nil); return nil })
		}
		rs = newRoutes(app)
		app.State().Set(routesKey, rs)
	}
	return rs
}

func newRoutes(app *fiber.App) *routes {
	config := app.Config()
	config.Views, config.Services, config.DisableHeadAutoRegister = nil, nil, true
	config.ErrorHandler = func(fiber.Ctx, error) error { return nil }
	twin := fiber.New(config)
	for _, constraint := range customConstraints(app) {
		twin.RegisterCustomConstraint(constraint)
	}
	rs := &routes{endpoints: map[*fiber.Handler]bool{}, handlers: app.HandlersCount()}
	for _, r := range app.GetRoutes(true) {
		if len(r.Handlers) > 0 {
			rs.endpoints[&r.Handlers[0]] = true
			twin.Add([]string{r.Method}, r.Path, answerProbe)
		}
	}
	rs.twin = twin.Handler()
	return rs
}

// customConstraints reads a field that Fiber has no method for. Without them the
// twin would take a route that the application passes over.
func customConstraints(app *fiber.App) []fiber.CustomConstraint {
	field := reflect.ValueOf(app).Elem().FieldByName("customConstraints")
	if !field.IsValid() {
		return nil
	}
	list, _ := reflect.TypeAssert[[]fiber.CustomConstraint](reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem())
	return list
}

// A probe is a request to the twin.
type probe struct {
	fasthttp.RequestCtx
	withParams bool
	found      route
}

type probeKey struct{}

var probes = sync.Pool{New: func() any {
	p := new(probe)
	p.SetUserValue(probeKey{}, p)
	return p
}}

func answerProbe(c fiber.Ctx) error {
	p := c.Locals(probeKey{}).(*probe)
	p.found = routeOf(c, p.withParams)
	return nil
}

func (rs *routes) find(c fiber.Ctx, withParams bool) route {
	if handlers := c.Route().Handlers; len(handlers) > 0 && rs.endpoints[&handlers[0]] {
		return routeOf(c, withParams)
	}
	p := probes.Get().(*probe)
	defer probes.Put(p)
	p.withParams, p.found = withParams, route{}
	p.Request.Header.SetMethod(c.Method())
	p.URI().SetPathBytes(c.Request().URI().PathOriginal())
	rs.twin(&p.RequestCtx)
	if p.found.pattern == "" {
		p.Response.Reset() // a 405 has added to Allow
	}
	return p.found
}

// A route is a pattern, which is empty if there is none, and its parameters.
type route struct {
	pattern       string
	names, values []string
}

func routeOf(c fiber.Ctx, withParams bool) route {
	r := route{pattern: c.Route().Path}
	if withParams {
		r.names = c.Route().Params
		for _, name := range r.names {
			r.values = append(r.values, decode(c.App(), strings.Clone(c.Params(name))))
		}
	}
	return r
}

// param takes the names that c.Params takes.
func (r *route) param(name string, anyCase bool) string {
	if name == "*" || name == "+" {
		name += "1"
	}
	for i, own := range r.names {
		if own == name || anyCase && strings.EqualFold(own, name) {
			return r.values[i]
		}
	}
	return ""
}

// decode returns a path, or a part of one, decoded exactly once.
func decode(app *fiber.App, text string) string {
	if strings.Contains(text, "%") && !app.Config().UnescapePath {
		if decoded, err := url.PathUnescape(text); err == nil {
			return decoded
		}
	}
	return text
}
