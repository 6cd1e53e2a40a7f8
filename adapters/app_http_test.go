package adapters_test

import (
	"context"
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/weir/weir/adapters/chilimit"
	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/core"
)

func buildHTTP(a app) http.Handler {
	opts := pick(a.options, httplimit.WithIETFDraft11(), httplimit.WithoutHeaders(), httplimit.WithDecision(),
		httplimit.WithJitter(a.jitter), httplimit.WithRefusalHandler(a.refuse))
	at := middleware(a, httplimit.New, opts)
	wrap := func(p place, h http.Handler) http.Handler {
		for i := len(at[p]) - 1; i >= 0; i-- {
			h = at[p][i](h)
		}
		return h
	}
	var root http.Handler
	h := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.handler(&exchange{
			w: w, r: r, ctx: r.Context(), fail: w.WriteHeader,
			forward:  func(path string) { root.ServeHTTP(w, withPath(r, path)) },
			check:    func(p *core.Policy, c core.Call) (*core.Ticket, bool) { return httplimit.Check(w, r, p, c, opts...) },
			usage:    func(p *core.Policy) ([]core.Standing, error) { return httplimit.Usage(r, p, core.Call{}) },
			decision: func() (core.Decision, bool) { return httplimit.Decision(r) },
		})
	})
	mux, api := http.NewServeMux(), http.NewServeMux()
	api.Handle("GET /api/hello", wrap(onRoute, h))
	api.Handle("GET /api/users/{id}", wrap(onRoute, h))
	api.Handle("POST /api/login", wrap(onRoute, h))
	mux.Handle("/api/", wrap(onGroup, api))
	mux.Handle("GET /other", h)
	root = storeUser(wrap(onRouter, mux))
	return root
}

func buildChi(a app) http.Handler {
	opts := pick(a.options, chilimit.WithIETFDraft11(), chilimit.WithoutHeaders(), chilimit.WithDecision(),
		chilimit.WithJitter(a.jitter), chilimit.WithRefusalHandler(a.refuse))
	at := middleware(a, chilimit.New, opts)
	root := chi.NewRouter()
	h := func(w http.ResponseWriter, r *http.Request) {
		a.handler(&exchange{
			w: w, r: r, ctx: r.Context(), fail: w.WriteHeader,
			forward:  func(path string) { root.ServeHTTP(w, withPath(r, path)) },
			check:    func(p *core.Policy, c core.Call) (*core.Ticket, bool) { return chilimit.Check(w, r, p, c, opts...) },
			usage:    func(p *core.Policy) ([]core.Standing, error) { return chilimit.Usage(r, p, core.Call{}) },
			decision: func() (core.Decision, bool) { return chilimit.Decision(r) },
		})
	}
	root.Use(storeUser)
	root.Use(at[onRouter]...)
	root.Route("/api", func(api chi.Router) {
		api.Use(at[onGroup]...)
		api.With(at[onRoute]...).Get("/hello", h)
		api.With(at[onRoute]...).Get("/users/{id}", h)
		api.With(at[onRoute]...).Head("/users/{id}", h)
		api.With(at[onRoute]...).Post("/login", h)
	})
	root.Get("/other", h)
	return root
}

func (o options) refuse(w http.ResponseWriter, _ *http.Request, status int, d core.Decision) {
	o.onRefusal(w, status, d)
}

func storeUser(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user := r.Header.Get("X-User"); user != "" {
			r = r.WithContext(context.WithValue(r.Context(), userKey, user)) //nolint:revive,staticcheck // Echo takes only strings
		}
		next.ServeHTTP(w, r)
	})
}

// withPath returns r for another path, as if no router had seen it.
func withPath(r *http.Request, path string) *http.Request {
	r = r.Clone(context.WithValue(r.Context(), chi.RouteCtxKey, nil))
	r.URL.Path, r.Pattern = path, ""
	return r
}
