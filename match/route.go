package match

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/weir/weir/internal/ready"
	"github.com/weir/weir/keyfunc"
)

// Route matches a request whose route has one of the patterns. Write a pattern
// with its group's prefix, and with or without a method and a host:
// "GET /users/:id" or "example.com/users/{id}". GET also matches HEAD. How a
// parameter or a wildcard is written or named makes no difference, nor does a
// final slash, and a rule need not repeat a parameter's constraint.
//
// Where the router names no route, or only a catch-all or a mount that the route
// may lie behind, a rule applies if the path fits the pattern. An exemption frees
// only the route that the router names, with the same constraints, and no path
// with an empty or dot segment.
func Route(patterns ...string) Func { return anyOf("match.Route", "GET /search", patterns, route) }

func route(arg string) (Func, error) {
	var parts []Func
	arg = strings.TrimSpace(arg)
	if i := strings.IndexAny(arg, " \t/"); i >= 0 && arg[i] != '/' {
		byMethod, err := method(arg[:i])
		if err != nil {
			return nil, errors.New("does not begin with one method")
		}
		parts, arg = append(parts, byMethod), strings.TrimSpace(arg[i:])
	}
	slash := strings.IndexByte(arg, '/')
	if slash < 0 || slash > 0 && !isHostName(arg[:slash]) {
		return nil, errNoSlash
	}
	if slash > 0 {
		parts = append(parts, onHost(arg[:slash]))
	}
	p, err := newPattern(arg[slash:])
	if err != nil {
		return nil, err
	}
	byPattern := described(ready.MatchRoute, p.text, p.matches)
	if len(parts) == 0 {
		return byPattern, nil
	}
	return All(append(parts, byPattern)...), nil
}

// isHostName tells a host from a first segment that has lost its slash.
func isHostName(s string) bool {
	return (strings.Contains(s, ".") || s == "localhost") && !strings.ContainsAny(s, " \t:{*")
}

// onHost frees only the host as written, since ServeMux sends any other spelling
// to the routes that have no host.
func onHost(want string) Func {
	return func(r keyfunc.Request) bool {
		u := url.URL{Host: stateOf(r).Host()}
		got := u.Hostname()
		return got == want || !exempting(r) && strings.EqualFold(strings.TrimSuffix(got, "."), want)
	}
}

// checkPattern refuses what no router would route as its author has in mind.
func checkPattern(text string) error {
	var outline []byte // the literal text, with an x for each parameter
	for rest := trimPattern(text); rest != ""; {
		written := rest
		var s symbol
		switch s, rest = cutSymbol(rest); {
		case s.kind == wildcard && strings.Contains(written, "/"):
			return errors.New("goes on after a wildcard, which takes the rest of the path (one segment is {name})")
		case s.kind == literal && strings.IndexByte("{}", written[0]) >= 0, s.name == "$":
			return errors.New("has a brace out of place")
		case s.kind == literal && written[0] == '?', s.kind == colon && strings.Contains(s.name, "?"):
			return errors.New("has a query")
		case strings.HasPrefix(written, "/<"):
			return errors.New("has a parameter that is not written {name} or :name")
		}
		outline = append(outline, cmp.Or(s.char, 'x'))
	}
	return checkSegments(string(outline) + "/")
}
