package match

import (
	"strconv"
	"strings"
)

// A symbol is the least piece of a route pattern, in any router's syntax.
type symbol struct {
	kind       symbolKind
	char       byte   // of a literal
	name       string // of a parameter or a wildcard
	constraint string // a regular expression of Chi or gorilla/mux
}

type symbolKind uint8

const (
	end       symbolKind = iota
	literal              // one byte, also written as %2e or \:
	parameter            // {name} or {name:constraint}
	wildcard             // *, *name or {name...}, which take the rest of the path

	// colon is :name. Gin and Echo read a parameter, anywhere in a segment. The other
	// routers read literal text, and Gin also reports the route /a\:b as /a:b.
	colon
)

// beginsSymbol has the bytes that may be more than themselves.
var beginsSymbol = [256]bool{'*': true, ':': true, '{': true, '\\': true, '%': true}

// cutSymbol takes the first symbol off a pattern.
func cutSymbol(pattern string) (s symbol, rest string) {
	if pattern == "" {
		return symbol{}, ""
	}
	switch rest = pattern[1:]; pattern[0] {
	case '*':
		return symbol{kind: wildcard, name: rest}, ""
	case ':':
		n := strings.IndexAny(rest, `/\:{*`)
		if n < 0 {
			n = len(rest)
		}
		return symbol{kind: colon, name: rest[:n]}, rest[n:]
	case '{':
		if n := closingBrace(pattern); n > 0 {
			name, constraint, _ := strings.Cut(pattern[1:n], ":")
			if name, takesRest := strings.CutSuffix(name, "..."); takesRest {
				return symbol{kind: wildcard, name: name}, ""
			}
			return symbol{kind: parameter, name: name, constraint: constraint}, pattern[n+1:]
		}
	case '\\':
		if strings.HasPrefix(rest, ":") {
			return symbol{kind: literal, char: ':'}, rest[1:]
		}
	case '%':
		// An escaped slash stays escaped, since it does not end a segment.
		if c, err := strconv.ParseUint(rest[:min(2, len(rest))], 16, 8); err == nil && len(rest) >= 2 && c != '/' {
			return symbol{kind: literal, char: byte(c)}, rest[2:]
		}
	}
	return symbol{kind: literal, char: pattern[0]}, rest
}

// closingBrace returns the index of the brace that closes the one that s begins
// with, or -1. A constraint may have braces of its own, as in {id:[0-9]{4}}.
func closingBrace(s string) int {
	depth := 0
	for i := range len(s) {
		switch s[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// trimPattern drops a final slash and ServeMux's {$}, so the root is "".
func trimPattern(pattern string) string {
	return strings.TrimSuffix(strings.TrimSuffix(pattern, "{$}"), "/")
}

// literalStart returns the text that every path of a pattern begins with.
func literalStart(pattern string) string {
	var start []byte
	for s, rest := cutSymbol(pattern); s.kind == literal; s, rest = cutSymbol(rest) {
		start = append(start, s.char)
	}
	return string(start)
}

// fixedPart returns a trimmed pattern without a last segment that takes the rest
// of the path, and the number of segments that are left.
func fixedPart(pattern string) (fixed string, segments int) {
	for rest := pattern; rest != ""; {
		at := len(pattern) - len(rest)
		var s symbol
		switch s, rest = cutSymbol(rest); {
		case s.char == '/':
			fixed, segments = pattern[:at], segments+1
		case s.kind == wildcard, rest == "" && (s.constraint == ".*" || s.constraint == ".+"):
			return fixed, segments - 1
		}
	}
	return pattern, segments
}

// skipSegments returns a trimmed pattern without its first n segments.
func skipSegments(pattern string, n int) string {
	for pattern != "" {
		s, rest := cutSymbol(pattern)
		if s.char == '/' {
			if n--; n < 0 {
				break
			}
		}
		pattern = rest
	}
	return pattern
}
