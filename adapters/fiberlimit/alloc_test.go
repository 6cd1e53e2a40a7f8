//go:build !race

package fiberlimit_test

import (
	"net"
	"testing"

	"github.com/gofiber/fiber/v3"
	"github.com/valyala/fasthttp"

	"github.com/weir/weir/adapters/fiberlimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

// An http.Request would take ten or more.
func TestAllocOfMiddleware(t *testing.T) {
	plenty := core.PerMinute(1_000_000)
	for name, c := range map[string]struct {
		rule core.Rule
		want float64
	}{
		"by address":  {core.By("ip", keyfunc.IP(), plenty), 0},
		"by route":    {core.ByRoute("route", plenty), 1},
		"by header":   {core.By("key", keyfunc.Header("X-Key"), plenty), 3},
		"for a path":  {core.Global("path", plenty).When(match.PathPrefix("/users")), 2},
		"for a route": {core.Global("route", plenty).When(match.Route("GET /users/:id")), 3},
	} {
		app := fiber.New()
		app.Use(fiberlimit.New(policy(c.rule)))
		app.Get("/users/:id", ok)
		handler, fast := app.Handler(), new(fasthttp.RequestCtx)
		fast.SetRemoteAddr(&net.TCPAddr{IP: net.IPv4(203, 0, 113, 7), Port: 4000})
		fast.Request.SetRequestURI("/users/7")
		fast.Request.Header.Set("X-Key", "secret")
		got := testing.AllocsPerRun(200, func() { fast.Response.Header.Reset(); handler(fast) })
		if got > c.want || len(fast.Response.Header.Peek("X-RateLimit-Limit")) == 0 {
			t.Errorf("%s: %v allocations, want at most %v, for\n%s", name, got, c.want, &fast.Response.Header)
		}
	}
}
