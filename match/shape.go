package match

import (
	"strings"

	"github.com/weir/weir/keyfunc"
)

// A likeness says how a pattern compares with the route that a router names.
type likeness uint8

const (
	different likeness = iota
	alike              // the same shape, but with other constraints
	same               // but for the names and the syntax of parameters
)

// compare takes the pattern's text or a part of it, and r's trimmed route.
func (p *pattern) compare(pattern, route string, r keyfunc.Request) likeness {
	result, whole := same, route
	for pattern != route {
		// Most of the work is plain text that the two have in common.
		n := 0
		for n < len(pattern) && n < len(route) && pattern[n] == route[n] && !beginsSymbol[route[n]] {
			n++
		}
		pattern, route = pattern[n:], route[n:]
		want, patternRest := cutSymbol(pattern)
		got, routeRest := cutSymbol(route)
		if got.kind == colon {
			// A client can send a parameter's name as its value, so a rule does not
			// take a whole segment for text unless its own pattern has text there.
			doubted := !exempting(r) && want.kind != literal && strings.HasSuffix(whole[:len(whole)-len(route)], "/")
			if got.kind = parameter; !doubted && isText(route[:len(route)-len(routeRest)], want, r) {
				got, routeRest = symbol{kind: literal, char: ':'}, route[1:]
			}
		}
		if want.kind == colon {
			if want.kind = parameter; got.char == ':' {
				want, patternRest = got, pattern[1:]
			}
		}
		switch {
		case want.kind != got.kind || want.char != got.char:
			return different
		case want.constraint == got.constraint:
		// Two constraints may mean the same, so the request's own value decides.
		case want.constraint == "" || p.exact.constraints[want.constraint].MatchString(r.Param(got.name)) || anyPath(r, p.exact.holds):
			result = alike
		default:
			return different
		}
		pattern, route = patternRest, routeRest
	}
	return result
}

// isText reports whether the router took a ":name" in r's route for literal text.
// The pattern's word counts too, since Gin gives some escaped colons a value.
func isText(colonName string, want symbol, r keyfunc.Request) bool {
	return strings.Contains(stateOf(r).URL().Path, colonName) && (want.char == ':' || r.Param(colonName[1:]) == "")
}
