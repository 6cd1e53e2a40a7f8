package chilimit

import (
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/weir/weir/adapters/internal/gate"
)

// A router works out what Chi will do with a request, from where it has got to.
type router struct {
	around *chi.Mux // the router that the middleware is directly around, if any
}

func (rt router) Route(r *http.Request) string {
	s := rt.search(r)
	defer s.release()
	route := ""
	for _, pattern := range s.found.RoutePatterns {
		route = strings.TrimSuffix(strings.TrimSuffix(route, "*"), "/") + pattern
	}
	if len(route) > 1 {
		return strings.TrimSuffix(route, "/")
	}
	return route
}

func (rt router) Param(r *http.Request, name string) string {
	s := rt.search(r)
	defer s.release()
	return gate.Decode(r.URL, s.found.URLParam(name))
}

func (router) Value(any) any { return nil }

var unrouted chi.Context

func (rt router) search(r *http.Request) *search {
	s := searches.Get().(*search)
	s.request.Method, s.request.URL = r.Method, r.URL
	live, root := chi.RouteContext(r.Context()), rt.around
	if live == nil {
		live = &unrouted
	} else {
		root, _ = live.Routes.(*chi.Mux)
	}
	s.restart(live)
	if root == nil {
		return s
	}
	s.found.Routes = root
	l, routePath := rt.resume(levelOf(root), live, s.found.RouteMethod)
	if l == nil {
		if inUnknownMount(live) {
			s.found.RoutePatterns = s.found.RoutePatterns[:0]
		}
		return s
	}
	rewrite := l.rewrite
	if rt.around == nil && r.Context().Value(middleware.URLFormatCtxKey) != nil {
		rewrite = l.afterFormat // running it again would take off a second extension
	}
	if !s.descend(l, rewrite, routePath) && !s.guess(l, live, routePath) {
		s.restart(live)
		s.found.RoutePatterns = s.found.RoutePatterns[:0]
	}
	return s
}

// resume returns the router that has yet to route the request, if there is one,
// and the path that it is handed.
func (rt router) resume(l *level, live *chi.Context, method string) (_ *level, routePath string) {
	routePath = live.RoutePath
	if rt.around != nil {
		return levelOf(rt.around), routePath
	}
	for _, pattern := range live.RoutePatterns {
		if l != nil {
			l = l.mount(pattern, method)
		}
		// Until a mount's handler has run, the rest of the path is in the wildcard.
		if !strings.HasSuffix(pattern, "*") {
			routePath = "/"
		} else if rest := live.URLParam("*"); rest != "" || live.RoutePath == "" {
			routePath = "/" + rest
		}
	}
	return l, routePath
}

// inUnknownMount reports whether the request has entered a mounted handler that
// Chi cannot look into. Its route is then unknown, and rules go by its path.
func inUnknownMount(live *chi.Context) bool {
	n := len(live.RoutePatterns)
	return n > 0 && strings.HasSuffix(live.RoutePatterns[n-1], "/*") && live.URLParam("*") == "" &&
		live.RoutePath != "" && !strings.HasSuffix(live.RoutePath, "/")
}
