package match

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/weir/weir/internal/ready"
)

// contradiction returns an error if no request can match all of parts.
func contradiction(parts []ready.Description) error {
	for i, a := range parts {
		for _, b := range parts[:i] {
			if x, y, ok := clash(b, a); ok {
				return fmt.Errorf("match.All: no request is both %q and %q; to match either, pass both to one matcher or use match.Any",
					cmp.Or(x, "/"), cmp.Or(y, "/"))
			}
		}
	}
	return nil
}

// clash reports whether a and b exclude each other, and returns two arguments that do.
func clash(a, b ready.Description) (x, y string, ok bool) {
	if len(a.Parts) == 0 && len(b.Parts) > 0 {
		y, x, ok = clash(b, a)
		return x, y, ok
	}
	if len(a.Parts) == 0 {
		return a.Arg, b.Arg, excludes(a, b) && excludes(b, a)
	}
	// One clashing part settles it for All, and one that does not clash for Any.
	for _, part := range a.Parts {
		if x, y, ok = clash(part, b); ok == (a.Kind == ready.MatchAll) {
			break
		}
	}
	return x, y, ok
}

// excludes reports whether a is known not to cover b.
func excludes(a, b ready.Description) bool {
	isPath := b.Kind == ready.MatchPath || b.Kind == ready.MatchPrefix
	switch a.Kind {
	case ready.MatchMethod:
		return b.Kind == a.Kind && a.Arg != b.Arg && (a.Arg != http.MethodGet || b.Arg != http.MethodHead)
	case ready.MatchPath:
		return isPath && a.Arg != b.Arg
	case ready.MatchPrefix:
		return isPath && !within(b.Arg, a.Arg)
	case ready.MatchRoute:
		return b.Kind == a.Kind && !strings.HasPrefix(literalStart(b.Arg), literalStart(a.Arg))
	default:
		return false
	}
}
