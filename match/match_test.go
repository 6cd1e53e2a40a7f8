package match_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

// An effect is what a function's answers come to as a rule's Match and as an exemption.
type effect string

const (
	neither  effect = "neither"
	ruleOnly effect = "a rule only"
	both     effect = "both"
)

func effectOf(f match.Func, r *http.Request) effect {
	v := request.NewView(&request.State{HTTP: r})
	return map[[2]bool]effect{
		{false, false}: neither, {true, false}: ruleOnly, {true, true}: both, {false, true}: "an exemption only",
	}[[2]bool{f(keyfunc.Request(v)), f(keyfunc.Request(v.Negated()))}]
}

// parse makes a request from "METHOD target" and, optionally, its route.
func parse(line string) *http.Request {
	fields := append(strings.Fields(line), "")
	r := httptest.NewRequest(fields[0], fields[1], nil)
	r.Pattern = fields[2]
	return r
}

func check(t *testing.T, f match.Func, cases map[string]effect) {
	t.Helper()
	for line, want := range cases {
		if got := effectOf(f, parse(line)); got != want {
			t.Errorf("%s: matches for %s, want %s", line, got, want)
		}
	}
}

func TestMethod(t *testing.T) {
	check(t, match.Method("get", "PURGE"), map[string]effect{"GET /": both, "HEAD /": both, "PURGE /": both, "POST /": neither})
	check(t, match.Method("HEAD"), map[string]effect{"GET /": neither, "HEAD /": both})
}

func TestPreflight(t *testing.T) {
	for name, spoil := range map[string]func(*http.Request){
		"method": func(r *http.Request) { r.Method = http.MethodPost },
		"origin": func(r *http.Request) { r.Header.Del("Origin") },
		"asks":   func(r *http.Request) { r.Header.Del("Access-Control-Request-Method") },
		"body":   func(r *http.Request) { r.ContentLength = -1 },
	} {
		r := parse("OPTIONS /")
		r.Header = http.Header{"Origin": {"https://example.com"}, "Access-Control-Request-Method": {"PUT"}}
		before := effectOf(match.Preflight(), r)
		spoil(r)
		if after := effectOf(match.Preflight(), r); before != both || after != neither {
			t.Errorf("%s: matches for %s, and for %s once spoilt", name, before, after)
		}
	}
}

func TestCombinations(t *testing.T) {
	check(t, match.All(match.PathPrefix("/api"), match.Not(match.Path("/api/status"))), map[string]effect{
		"GET /api/users":       both,
		"GET /api/status":      neither,
		"GET /api/x/../status": ruleOnly,
		"GET /other":           neither,
	})
	check(t, match.Any(match.Method("PUT"), match.Not(match.Not(match.Path("/a")))), map[string]effect{
		"PUT /b": both, "GET /a": both, "GET //a": ruleOnly, "GET /b": neither,
	})
}

func TestWiringMistakes(t *testing.T) {
	for want, f := range map[string]match.Func{
		"Method: nothing to match":        match.Method(),
		`"GET,PUT" is not one method`:     match.Method("GET,PUT"),
		`Path: "login" has no path`:       match.Path("/a", "login"),
		`PathPrefix: "" has no path`:      match.PathPrefix(""),
		`"/api/*" is a pattern`:           match.PathPrefix("/api/*"),
		`"/users/:id" is a pattern`:       match.Path("/users/:id"),
		"has a query":                     match.Path("/a?b"),
		"has a percent sign":              match.Path("/100%"),
		`"/a/../b" has an empty or dot`:   match.Path("/a/../b"),
		`"//" has an empty or dot`:        match.Path("//"),
		`Route: "GET search" has no path`: match.Route("GET search"),
		"does not begin with one method":  match.Route("GET,PUT /a"),
		`"*" is not one method`:           match.Method("*"),
		`"GET|PUT" is not one method`:     match.Method("GET|PUT"),
		"is several in one argument":      match.Path("/a, /b"),
		"ends in a space":                 match.Path("/a "),
		`"users/:id" has no path`:         match.Route("users/:id"),
		"goes on after a wildcard":        match.Route("/users/*/posts"),
		"has a brace out of place":        match.Route("/users/{id"),
		`"/search?q={q}" has a query`:     match.Route("/search?q={q}"),
		`"/api//users" has an empty`:      match.Route("/api//users"),
		"is not written {name}":           match.Route("/users/<id>"),
		"does not compile":                match.Route("/users/{id:[0-9}"),
		`both "GET" and "PUT"`:            match.All(match.Method("GET"), match.Method("POST", "PUT")),
		`both "/a" and "/b"`:              match.All(match.Route("GET /a"), match.Route("GET /b")),
		`both "/api" and "/apiary"`:       match.All(match.PathPrefix("/api"), match.Path("/apiary")),
		"holds many clients":              match.Keys(keyfunc.IP(), "10.0.0.0/8"),
		"does not return a bare address":  match.Addresses(keyfunc.First(keyfunc.IP())),
		"All: no functions":               match.All(),
		"Any: argument 2 is nil":          match.Any(match.Preflight(), nil),
		"Not: argument 1 is nil":          match.Not(nil),
		"Keys: argument 1 is nil":         match.Keys(nil, "a"),
		"XForwardedFor: no trusted proxy": match.Addresses(keyfunc.XForwardedFor()),
		`"10.0.0" is not an address`:      match.Addresses(keyfunc.IP(), "10.0.0"),
	} {
		for _, f := range []match.Func{f, match.Any(match.Preflight(), match.All(match.Not(f)))} {
			if err := match.Validate(f); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want an error with %q", err, want)
			}
		}
	}
	own := func(keyfunc.Request) bool {
		t.Error("Validate called a function of the user's")
		return false
	}
	for i, f := range []match.Func{
		nil, own, match.Not(own), match.Path("/"),
		match.All(match.Method("GET"), match.Method("PUT", "HEAD"), own),
		match.All(match.PathPrefix("/"), match.PathPrefix("/api"), match.Path("/api/a"), match.Not(match.Path("/b"))),
		match.All(match.Route("/"), match.Route("/api/"), match.Route("GET /api/{id:a?b/c}")),
	} {
		if err := match.Validate(f); err != nil {
			t.Errorf("valid function %d: %v", i, err)
		}
	}
}

func TestAllocations(t *testing.T) {
	hundred := make([]match.Func, 100)
	for i := range hundred {
		hundred[i] = match.Any(match.Path("/a"), match.PathPrefix("/b"), match.Route("GET /c"), match.Method("PUT"),
			match.Preflight(), match.Addresses(keyfunc.IP(), "10.0.0.0/8"), match.Keys(keyfunc.IP(), "10.0.0.1"))
	}
	allocs := func(f match.Func, r *http.Request) float64 {
		s := new(request.State)
		return testing.AllocsPerRun(20, func() {
			*s = request.State{HTTP: r}
			f(keyfunc.Request(request.NewView(s)))
		})
	}
	for _, line := range []string{"GET /users/7 /users/{id}", "GET /users/", "GET /users/%62ob"} {
		if n := allocs(match.Any(hundred...), parse(line)); n != 0 {
			t.Errorf("%s: %v allocations, want none", line, n)
		}
	}
	dirty := parse("GET /x%2Fy/../z")
	if one, all := allocs(hundred[0], dirty), allocs(match.Any(hundred...), dirty); all != one {
		t.Errorf("a path that needs cleaning: %v allocations for one rule, %v for a hundred", one, all)
	}
}
