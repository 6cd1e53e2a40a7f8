// Package routetest holds match.Route against a real router, on generated routes
// and requests.
package routetest

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

// Add registers a handler for GET. It may panic, as on a conflict.
type Add func(pattern string, h http.Handler)

// Build returns a router without routes, limited by p.
type Build func(p *core.Policy) (http.Handler, Add)

// A Router is one under test.
type Router struct {
	Syntax Syntax
	Build  Build
	Hidden bool // the limiter cannot see it, so exemptions need not work
}

const (
	seeds         = 120
	routesPerSeed = 6
	pathsPerRoute = 6
)

// Check tests that a rule applies whenever its route's handler runs, and that an
// exemption frees its own route and no other.
func Check(t *testing.T, router Router) {
	t.Helper()
	handled := 0
	for seed := range uint64(seeds) {
		g := generator{Rand: rand.New(rand.NewPCG(seed, 0))}
		routes := g.routes(router)
		var ran *route
		h, add := router.Build(policyFor(routes))
		for _, rt := range routes {
			add(rt.pattern, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { ran = rt }))
		}
		for i := range len(routes) * pathsPerRoute {
			path := g.write(routes[i%len(routes)].segments, func(s Segment) []string { return s.Paths })
			ran = nil
			if h.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)); ran == nil {
				continue
			}
			handled++
			if problem := ran.judge(routes, path, router.Hidden); problem != "" {
				t.Fatalf("seed %d: %s ran the route %s, but %s", seed, path, ran.pattern, problem)
			}
		}
	}
	if handled < seeds*pathsPerRoute {
		t.Errorf("only %d requests reached a handler", handled)
	}
}

type route struct {
	segments  []Segment
	shape     string // without names or a final slash: the same for what weir takes for one route
	pattern   string // as it is registered
	rule      string
	exemption string

	applied, freed bool // to the last request
}

func (rt *route) judge(all []*route, path string, hidden bool) string {
	if !rt.applied {
		return fmt.Sprintf("the rule for %s did not apply", rt.rule)
	}
	if !rt.freed && !hidden && rt.pattern != "/" {
		return fmt.Sprintf("the exemption for %s did not free it", rt.exemption)
	}
	for _, other := range all {
		// A hidden router's catch-all is the route that the limiter sees.
		if other.freed && other.shape != rt.shape && (!hidden || other.shape != "/{#...}") {
			return fmt.Sprintf("the exemption for %s freed %s", other.exemption, path)
		}
	}
	return ""
}

// policyFor returns a policy that notes what each route's matchers say.
func policyFor(routes []*route) *core.Policy {
	var rules []core.Rule
	for i, rt := range routes {
		rule, unlessExempt := match.Route("GET "+rt.rule), match.Not(match.Route(rt.exemption))
		rules = append(rules, core.Global(fmt.Sprint(i), core.PerHour(1)).When(func(r keyfunc.Request) bool {
			rt.applied, rt.freed = rule(r), !unlessExempt(r)
			return false
		}))
	}
	return core.New(core.WithLogger(slog.New(slog.DiscardHandler))).Policy(rules...)
}

type generator struct {
	*rand.Rand
	names int
}

// routes returns some that the router takes together.
func (g *generator) routes(router Router) (routes []*route) {
	shapes := map[string]bool{}
	for len(routes) < routesPerSeed {
		rt := new(route)
		for range g.IntN(3) {
			rt.segments = append(rt.segments, pick(g, router.Syntax.Inner))
		}
		rt.segments = append(rt.segments, pick(g, pick(g, [][]Segment{router.Syntax.Inner, router.Syntax.Inner, router.Syntax.Last})))
		for _, s := range rt.segments {
			rt.shape += "/" + s.Pattern
		}
		rt.shape = strings.TrimSuffix(strings.TrimSuffix(rt.shape, "{$}"), "/")
		asRegistered := func(s Segment) []string { return []string{s.Pattern} }
		rt.pattern, rt.exemption = g.write(rt.segments, asRegistered), g.write(rt.segments, asRegistered)
		rt.rule = g.write(rt.segments, func(s Segment) []string { return append([]string{s.Pattern}, s.Rules...) })
		if !shapes[rt.shape] && accepts(router, append(routes, rt)) {
			routes = append(routes, rt)
		} else if shapes[rt.shape] && len(routes) > 0 {
			break // a catch-all may leave room for nothing else
		}
		shapes[rt.shape] = true
	}
	return routes
}

func accepts(router Router, routes []*route) (ok bool) {
	defer func() { ok = recover() == nil }()
	_, add := router.Build(core.New().Policy(core.Global("any", core.Unlimited())))
	for _, rt := range routes {
		add(rt.pattern, http.NotFoundHandler())
	}
	return true
}

// write joins one of the forms of each segment, with new names.
func (g *generator) write(segments []Segment, forms func(Segment) []string) (text string) {
	for _, s := range segments {
		text += "/" + pick(g, forms(s))
	}
	for strings.Contains(text, "#") {
		g.names++
		text = strings.Replace(text, "#", fmt.Sprint("n", g.names), 1)
	}
	return text
}

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }
