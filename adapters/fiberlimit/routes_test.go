package fiberlimit_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/gofiber/fiber/v3"

	"github.com/weir/weir/adapters/fiberlimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/routetest"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

func policy(rules ...core.Rule) *core.Policy {
	return core.New(core.WithLogger(slog.New(slog.DiscardHandler))).Policy(rules...)
}

// spying returns middleware that shows each request to see, and limits none.
func spying(see func(keyfunc.Request)) fiber.Handler {
	return fiberlimit.New(policy(core.Global("spy", core.PerHour(1)).When(func(r keyfunc.Request) bool { see(r); return false })))
}

func ok(c fiber.Ctx) error { return c.SendString("ok") }

// get takes pairs of header names and values.
func get(h http.Handler, target string, header ...string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, target, nil)
	for pair := range slices.Chunk(header, 2) {
		r.Header[pair[0]] = append(r.Header[pair[0]], pair[1])
	}
	h.ServeHTTP(w, r)
	return w
}

func eachConfig(t *testing.T, run func(fiber.Config)) {
	t.Helper()
	for bits := range 8 {
		if run(fiber.Config{CaseSensitive: bits&1 != 0, StrictRouting: bits&2 != 0, UnescapePath: bits&4 != 0}); t.Failed() {
			t.Fatalf("with UnescapePath, StrictRouting and CaseSensitive at %03b", bits)
		}
	}
}

func TestGeneratedRoutePatterns(t *testing.T) {
	routetest.Check(t, routetest.Router{Syntax: routetest.Fiber, Build: func(p *core.Policy) (http.Handler, routetest.Add) {
		app := fiber.New()
		app.Use(fiberlimit.New(p))
		return serve(app), func(pattern string, h http.Handler) {
			app.Get(pattern, func(fiber.Ctx) error { h.ServeHTTP(nil, nil); return nil })
		}
	}})
}

// spellings returns ways to write one path. The parameter keeps its case, which is part of its value.
func spellings() []string {
	paths := strings.Fields(`/Api/users/bob/login /api/users/bob/login /API/USERS/bob/LOGIN /Api/users/bob/login/
		/aPi/users/bob/login/// /%41pi/users/bob/login /%61pi/users/%62ob/%4cogin //Api/users/bob/login /x/../API/users/bob/login
		/Api%2Fusers/bob/login /Api/users/bob/login?x=1 http://example.com/API/users/bob/login`)
	rng := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		path := []byte("/")
		for i, c := range []byte("Api/users/bob/login") {
			if rng.IntN(16) == 0 && c != '/' && (i < len("Api/users/") || i >= len("Api/users/bob")) {
				c ^= 'a' - 'A'
			}
			if rng.IntN(24) == 0 {
				path = fmt.Appendf(path, "%%%02x", c)
			} else {
				path = append(path, c)
			}
		}
		paths = append(paths, string(path)+[]string{"", "", "", "/", "//", "%2f", "?", "#x", "/."}[rng.IntN(9)])
	}
	return paths
}

func TestARuleHoldsForEverySpellingThatReachesTheHandler(t *testing.T) {
	rules := []match.Func{
		match.Path("/Api/users/bob/login"), match.PathPrefix("/Api/users/bob"),
		match.Route("GET /Api/users/:name/login"), match.Route("/Api/users/{id}/login"),
	}
	eachConfig(t, func(config fiber.Config) {
		for _, behindCatchAll := range []bool{false, true} {
			var matched []bool
			app, reached := fiber.New(config), 0
			app.Use(spying(func(r keyfunc.Request) {
				matched = nil
				for _, rule := range rules {
					matched = append(matched, rule(r))
				}
			}))
			if behindCatchAll {
				app.All("/*", fiber.Ctx.Next)
			}
			app.Get("/Api/users/:id/login", ok)
			server := serve(app)
			for i, path := range spellings() {
				w, method := httptest.NewRecorder(), []string{http.MethodGet, http.MethodHead}[i%2]
				if server.ServeHTTP(w, httptest.NewRequest(method, path, nil)); w.Code == http.StatusOK {
					if reached++; slices.Contains(matched, false) {
						t.Errorf("%s %s, behind a catch-all %v: the rules say %v", method, path, behindCatchAll, matched)
					}
				}
			}
			if reached < 20 || !config.CaseSensitive && reached < 60 {
				t.Errorf("only %d spellings reached the handler", reached)
			}
		}
	})
}

func TestCaseCountsWhereFiberSaysSo(t *testing.T) {
	for _, sensitive := range []bool{false, true} {
		app := fiber.New(fiber.Config{CaseSensitive: sensitive})
		app.Use(fiberlimit.New(policy(core.Global("none", core.PerHour(0)).When(match.Any(match.Path("/a"), match.Route("/b/:id"))))))
		app.Get("/A", ok)
		app.Get("/B/:id", ok)
		for _, path := range []string{"/A", "/B/7"} {
			if got := get(serve(app), path).Code; (got == http.StatusOK) != sensitive {
				t.Errorf("CaseSensitive %v, %s: status %d", sensitive, path, got)
			}
		}
	}
}

func TestAParameterIsDecodedOnceUnderEverySetting(t *testing.T) {
	eachConfig(t, func(config fiber.Config) {
		var got string
		app := fiber.New(config)
		app.Use(spying(func(r keyfunc.Request) { got = r.Param("ID") + "," + r.Param("*") }))
		app.Get("/u/:ID/*", ok)
		for sent, want := range map[string]string{"%62ob/x": "bob,x", "%2562ob/x/y": "%62ob,x/y", "A%20b/%78": "A b,x"} {
			if get(serve(app), "/u/"+sent); got != want {
				t.Errorf("%s: got %q, want %q", sent, got, want)
			}
		}
	})
}

type even struct{}

func (even) Name() string                           { return "even" }
func (even) Execute(param string, _ ...string) bool { return len(param)%2 == 0 }

func TestMiddlewareKnowsTheRouteThatFiberWillTake(t *testing.T) {
	var foreseen string
	named := func(c fiber.Ctx) error { return c.SendString(c.Route().Path) }
	app, sub := fiber.New(), fiber.New()
	app.RegisterCustomConstraint(even{})
	app.Use(func(c fiber.Ctx) error {
		if c.Path() == "/old" {
			c.Path("/n/me")
		}
		return c.Next()
	}, spying(func(r keyfunc.Request) { foreseen = r.Route() }))
	for _, pattern := range []string{"/n/me", "/n/:id<even>", "/n/:other", "/gone"} {
		app.Get(pattern, named)
	}
	sub.Get("/items/:id", named)
	app.Use("/shop", sub)
	server := serve(app)
	expect := func(path, want string) {
		t.Helper()
		if taken := get(server, path).Body.String(); foreseen != want || taken != want {
			t.Errorf("%s: foresaw %q and took %q, want %q", path, foreseen, taken, want)
		}
	}
	expect("/n/me", "/n/me")
	expect("/old", "/n/me")
	expect("/n/12", "/n/:id<even>")
	expect("/n/123", "/n/:other")
	expect("/SHOP/items/7/", "/shop/items/:id")
	for _, change := range [][2]string{{"/gone", "/later"}, {"/later", "/last"}} {
		app.RemoveRoute(change[0])
		app.Get(change[1], named)
		app.RebuildTree()
		expect(change[1], change[1])
	}
}
