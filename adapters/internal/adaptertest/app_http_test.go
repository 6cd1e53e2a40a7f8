package adaptertest

import (
	"context"
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/weir/weir/adapters/chilimit"
	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/core"
)

func buildHTTP(a App) http.Handler {
	opts := Pick(a.Options, httplimit.WithHeaderFunc, httplimit.WithIETFDraft11(), httplimit.WithoutHeaders(), httplimit.WithDecision(),
		httplimit.WithJitter(a.Jitter), httplimit.WithRefusalHandler(a.refuse))
	at := Middleware(a, httplimit.New, opts)
	wrap := func(p Place, h http.Handler) http.Handler {
		for i := len(at[p]) - 1; i >= 0; i-- {
			h = at[p][i](h)
		}
		return h
	}
	var root http.Handler
	h := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.Handler(&Exchange{
			W: w, R: r, Ctx: r.Context(), Fail: w.WriteHeader,
			Forward:  func(path string) { root.ServeHTTP(w, withPath(r, path)) },
			Check:    func(p *core.Policy, c core.Call) (*core.Ticket, bool) { return httplimit.Check(w, r, p, c, opts...) },
			Usage:    func(p *core.Policy) ([]core.Standing, error) { return httplimit.Usage(r, p, core.Call{}) },
			Decision: func() (core.Decision, bool) { return httplimit.Decision(r) },
		})
	})
	mux, api := http.NewServeMux(), http.NewServeMux()
	api.Handle("GET /api/hello", wrap(OnRoute, h))
	api.Handle("GET /api/users/{id}", wrap(OnRoute, h))
	api.Handle("POST /api/login", wrap(OnRoute, h))
	mux.Handle("/api/", wrap(OnGroup, api))
	mux.Handle("GET /other", h)
	root = storeUser(wrap(OnRouter, mux))
	return root
}

func buildChi(a App) http.Handler {
	opts := Pick(a.Options, chilimit.WithHeaderFunc, chilimit.WithIETFDraft11(), chilimit.WithoutHeaders(), chilimit.WithDecision(),
		chilimit.WithJitter(a.Jitter), chilimit.WithRefusalHandler(a.refuse))
	at := Middleware(a, chilimit.New, opts)
	root := chi.NewRouter()
	h := func(w http.ResponseWriter, r *http.Request) {
		a.Handler(&Exchange{
			W: w, R: r, Ctx: r.Context(), Fail: w.WriteHeader,
			Forward:  func(path string) { root.ServeHTTP(w, withPath(r, path)) },
			Check:    func(p *core.Policy, c core.Call) (*core.Ticket, bool) { return chilimit.Check(w, r, p, c, opts...) },
			Usage:    func(p *core.Policy) ([]core.Standing, error) { return chilimit.Usage(r, p, core.Call{}) },
			Decision: func() (core.Decision, bool) { return chilimit.Decision(r) },
		})
	}
	root.Use(storeUser)
	root.Use(at[OnRouter]...)
	root.Route("/api", func(api chi.Router) {
		api.Use(at[OnGroup]...)
		api.With(at[OnRoute]...).Get("/hello", h)
		api.With(at[OnRoute]...).Get("/users/{id}", h)
		api.With(at[OnRoute]...).Head("/users/{id}", h)
		api.With(at[OnRoute]...).Post("/login", h)
	})
	root.Get("/other", h)
	return root
}

func (o Options) refuse(w http.ResponseWriter, _ *http.Request, status int, d core.Decision) {
	o.OnRefusal(w, status, d)
}

func storeUser(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user := r.Header.Get("X-User"); user != "" {
			r = r.WithContext(context.WithValue(r.Context(), UserKey, user)) //nolint:revive,staticcheck // Echo takes only strings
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
