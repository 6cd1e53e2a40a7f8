package httplimit

import (
	"net/http"
	"net/url"
	"reflect"
	"strings"

	"github.com/weir/weir/adapters/internal/gate"
	"github.com/weir/weir/keyfunc"
)

// MuxRouter returns the routes and parameters that mux will give to requests,
// for [WithRouter]. Middleware that is directly around a ServeMux does not need it.
//
// It follows a mux that is registered in another, but cannot see through other
// handlers, such as http.StripPrefix: there the route is the outer pattern.
func MuxRouter(mux *http.ServeMux) keyfunc.Router {
	if mux == nil {
		panic("weir: MuxRouter got nil; pass your ServeMux, or http.DefaultServeMux")
	}
	return muxRouter{mux}
}

type muxRouter struct{ mux *http.ServeMux }

// muxOf returns the ServeMux that h is, behind any of weir's middleware, or nil.
func muxOf(h http.Handler) *http.ServeMux {
	if limited, ok := h.(*gate.Handler); ok {
		return muxOf(limited.Next)
	}
	mux, _ := h.(*http.ServeMux)
	return mux
}

var redirectType = reflect.TypeOf(http.RedirectHandler("/", http.StatusFound))

func (m muxRouter) Route(r *http.Request) string {
	h, pattern := m.mux.Handler(r)
	if inner := muxOf(h); inner != nil {
		return muxRouter{inner}.Route(r)
	}
	// A redirect reaches no route, and for CONNECT its "pattern" is the client's path.
	start := strings.IndexByte(pattern, '/')
	if start < 0 || reflect.TypeOf(h) == redirectType {
		return ""
	}
	return pattern[start:]
}

// Param lays the pattern beside the path, since ServeMux.Handler keeps the
// values that it finds to itself.
func (m muxRouter) Param(r *http.Request, name string) string {
	rest := r.URL.EscapedPath()
	for part := range strings.SplitSeq(m.Route(r), "/") {
		value, after, _ := strings.Cut(rest, "/")
		if wildcard, ok := strings.CutPrefix(part, "{"); ok {
			wildcard, takesRest := strings.CutSuffix(strings.TrimSuffix(wildcard, "}"), "...")
			if takesRest {
				value = rest
			}
			if wildcard == name {
				value, _ = url.PathUnescape(value) // EscapedPath is always well formed
				return value
			}
		}
		rest = after
	}
	return keyfunc.NewRequest(r, nil).Param(name) // of a mux further out
}

func (muxRouter) Value(any) any { return nil }
