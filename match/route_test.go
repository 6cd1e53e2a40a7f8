package match_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

func TestRouteGoesByThePathWhereTheRouteIsHidden(t *testing.T) {
	check(t, match.Route("/api/users/{id:[0-9]+}"), map[string]effect{
		"GET /api/users/7":              ruleOnly,
		"GET /api//users/%37/":          ruleOnly,
		"GET /api/users/7 /":            ruleOnly,
		"GET /api/users/7 /api/":        ruleOnly,
		"GET /api/users/7 /api/users/*": ruleOnly,
		"GET /api/users/7 /api":         ruleOnly,
		"GET /api/users/7 /api/users/7": neither,
		"GET /api/users/bob":            neither,
		"GET /api/users/7/posts":        neither,
	})
	check(t, match.Route("/things:batch"), map[string]effect{
		"GET /things:batch": ruleOnly, "GET /things:delete": neither, "GET /things:delete /things:delete": neither,
	})
}

func TestRouteConstraints(t *testing.T) {
	check(t, match.Route("/u/{id}"), map[string]effect{"GET /u/7 /u/{n:[0-9]+}": ruleOnly, "GET /u/:n /u/:n": ruleOnly, "GET /u/me /u/me": neither})
	check(t, match.Route("/u/{id:[0-9]+}"), map[string]effect{
		"GET /u/7 /u/{n:[0-9]+}":   both,
		`GET /u/7 /u/{n:\d+}`:      ruleOnly,
		"GET /u/7 /u/:id":          ruleOnly,
		"GET /u/bob /u/{n:[a-z]+}": neither,
	})
}

func TestOnlyAPatternForAWholeSubtreeFreesIt(t *testing.T) {
	for pattern, want := range map[string]effect{"/docs/": both, "/docs/*": both, "/docs": ruleOnly, "/docs/{$}": ruleOnly} {
		check(t, match.Route(pattern), map[string]effect{"GET /docs/a/b /docs/": want})
	}
	check(t, match.Route("/:name/*"), map[string]effect{"GET /a%2Fb/ /:name/": ruleOnly})
	check(t, match.Route("/"), map[string]effect{"GET / /": both, "GET /login /": ruleOnly})
	check(t, match.Route("/{path...}"), map[string]effect{"GET /login /": both})
}

func TestRouteWithAHost(t *testing.T) {
	check(t, match.Route("GET api.example.com/a"), map[string]effect{
		"GET http://api.example.com/a /a":      both,
		"GET http://api.example.com:8080/a /a": both,
		"GET http://API.example.com/a /a":      ruleOnly,
		"GET http://example.com/a /a":          neither,
	})
}

func TestPathsAreAlsoReadWithAStrippedPrefix(t *testing.T) {
	for _, f := range []match.Func{match.Path("/api/login"), match.PathPrefix("/api"), match.Route("/api/login")} {
		http.StripPrefix("/api", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if got := effectOf(f, r); got != ruleOnly {
				t.Errorf("matches for %s", got)
			}
		})).ServeHTTP(nil, parse("GET /api/%6cogin?a=b /login"))
	}
}

func TestARouteThatNeverMatchesIsReported(t *testing.T) {
	for _, c := range []struct {
		f           match.Func
		first, then string
		want        string
	}{
		{match.Route("/users/42"), "GET /a /a", "GET /users/42 /users/:id", "another pattern"},
		{match.Route("/api/*"), "GET /a /a", "GET /api/a/b /api/a/b", "another pattern"},
		{match.Not(match.Route("/u/{id}")), "GET /a /a", "GET /u/7 /u/{id:[0-9]+}", "another pattern"},
		{match.Not(match.Route("/healthz")), "GET /a", "GET /healthz", "cannot see the router"},
		{match.Route("/login"), "GET /a /a", "GET /api/login /api/", "below a mount"},
		{match.Route("/users/{id}"), "GET /users/7 /users/{id}", "GET /users/me /users/me", "none"},
		{match.Route("/users/{id}"), "GET /users/me /users/me", "GET /a /a", "none"},
	} {
		got, line := "none", c.first
		for range 200 {
			s := &request.State{HTTP: parse(line)}
			if c.f(keyfunc.Request(request.NewView(s))); s.Mistake != nil {
				got = s.Mistake.Problem
			}
			line = c.then
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.then, got, c.want)
		}
	}
}
