package match

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
)

// routeOf returns the request's route in the syntax that cutSymbol reads.
func routeOf(r keyfunc.Request) string {
	s := stateOf(r)
	if s.Dialect() == request.Usual {
		return r.Route()
	}
	if paths := pathsOf(r); paths.Route == "" {
		paths.Route = fromFiber(r.Route(), s.Dialect())
	}
	return s.Paths.Route
}

// onlyFiber finds an optional parameter or a <constraint>, which no other router has.
var onlyFiber = regexp.MustCompile(`:\w+(<.*>|\?($|[/.-]))`)

// fromFiber rewrites a pattern, read as Fiber reads it, with braces. What is
// already in braces stays.
func fromFiber(pattern string, dialect request.Dialect) string {
	out := make([]byte, 0, 64)
	for rest := pattern; rest != ""; {
		c, n := rest[0], 1
		switch {
		case c == '{' && closingBrace(rest) > 0:
			n = closingBrace(rest) + 1
			out = append(out, rest[:n]...)
		case c == ':' && !mayBeText(out, rest):
			out, n = appendFiberParam(out, rest)
		case c == '*' && !strings.ContainsAny(trimSlash(rest), `/.-:\`), trimSlash(rest) == "+":
			out, n = append(out, '*'), len(rest) // any name after it is Gin's
		case c == '*' || c == '+':
			out = fmt.Appendf(out, "{%c:.*}", c)
		case c == '\\' && len(rest) > 1:
			out, n = fmt.Appendf(out, "%%%02x", rest[1]), 2
		case dialect == request.FiberAnyCase:
			out = append(out, lowerByte(c))
		default:
			out = append(out, c)
		}
		rest = rest[n:]
	}
	if string(out) == pattern {
		return pattern
	}
	return string(out)
}

// mayBeText reports whether a colon is like that of /things:batch. It is left for
// cutSymbol, since in a rule it can also stand for itself.
func mayBeText(before []byte, rest string) bool {
	name, _, _ := strings.Cut(rest[1:], "/")
	return len(before) > 0 && before[len(before)-1] != '/' && !strings.ContainsAny(name, `?:\-.<`)
}

// appendFiberParam rewrites the parameter that s begins with, and returns its length.
func appendFiberParam(out []byte, s string) (_ []byte, n int) {
	if n = strings.IndexAny(s[1:], `?:\/-.<`) + 1; n == 0 {
		n = len(s)
	}
	name, constraint, values := s[1:n], "", ""
	for i := n + 1; i < len(s) && s[n] == '<'; i++ {
		if s[i] == '>' && s[i-1] != '\\' {
			constraint, n = s[n+1:i], i+1
			break
		}
	}
	if constraint == "int" {
		values = ":[+-]?[0-9]+"
	} else if constraint != "" {
		// Only Fiber can check it. This takes any value, and is no other constraint's text.
		values = fmt.Sprintf(":[^/]+(?:%x){0}", constraint)
	}
	if strings.HasPrefix(s[n:], "?") {
		values, n = fmt.Sprintf(":[^/]*(?:%x){0}", constraint), n+1
	}
	return append(append(append(append(out, '{'), name...), values...), '}'), n
}

// lower changes only ASCII letters, as Fiber does.
func lower(s string) string {
	if !strings.ContainsFunc(s, func(c rune) bool { return 'A' <= c && c <= 'Z' }) {
		return s
	}
	b := []byte(s)
	for i, c := range b {
		b[i] = lowerByte(c)
	}
	return string(b)
}

func lowerByte(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

// anyCase returns lowered if the request's router ignores case, and otherwise written.
func anyCase(r keyfunc.Request, written, lowered string) string {
	if stateOf(r).Dialect() == request.FiberAnyCase {
		return lowered
	}
	return written
}
