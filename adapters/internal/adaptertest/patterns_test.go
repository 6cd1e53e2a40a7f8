package adaptertest

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	"github.com/labstack/echo/v4"
	echo5 "github.com/labstack/echo/v5"

	"github.com/weir/weir/adapters/chilimit"
	"github.com/weir/weir/adapters/echo5limit"
	"github.com/weir/weir/adapters/echolimit"
	"github.com/weir/weir/adapters/ginlimit"
	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/routetest"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

// hide stands for any middleware between the limiter and the router.
func hide(next http.Handler) http.Handler { return http.HandlerFunc(next.ServeHTTP) }

func newMux() (http.Handler, routetest.Add) {
	mux := http.NewServeMux()
	return mux, func(pattern string, h http.Handler) { mux.Handle("GET "+pattern, h) }
}

func newChi(use ...func(http.Handler) http.Handler) (http.Handler, routetest.Add) {
	r := chi.NewRouter()
	r.Use(use...)
	return r, func(pattern string, h http.Handler) { r.Method(http.MethodGet, pattern, h) }
}

func newGin(use ...gin.HandlerFunc) (http.Handler, routetest.Add) {
	gin.SetMode(gin.ReleaseMode)
	e := gin.New()
	e.Use(use...)
	started := false
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !started {
			started = true
			_ = e.Run("no port") // fails, but only after Gin has unescaped the colons of its routes
		}
		e.ServeHTTP(w, r)
	}), func(pattern string, h http.Handler) { e.GET(pattern, gin.WrapH(h)) }
}

func TestGeneratedRoutePatterns(t *testing.T) {
	around := func(router func() (http.Handler, routetest.Add), wrap func(http.Handler) http.Handler) routetest.Build {
		return func(p *core.Policy) (http.Handler, routetest.Add) {
			h, add := router()
			return httplimit.New(p)(wrap(h)), add
		}
	}
	belowCatchAll := func(h http.Handler) http.Handler {
		outer := http.NewServeMux()
		outer.Handle("/", hide(h))
		return outer
	}
	for name, c := range map[string]routetest.Router{
		"ServeMux":                   {Syntax: routetest.ServeMux, Build: around(newMux, func(h http.Handler) http.Handler { return h })},
		"hidden ServeMux":            {Syntax: routetest.ServeMux, Hidden: true, Build: around(newMux, hide)},
		"ServeMux below a catch-all": {Syntax: routetest.ServeMux, Hidden: true, Build: around(newMux, belowCatchAll)},
		"Chi": {Syntax: routetest.Chi, Build: func(p *core.Policy) (http.Handler, routetest.Add) {
			return newChi(chilimit.New(p))
		}},
		"hidden Chi": {Syntax: routetest.Chi, Hidden: true, Build: around(func() (http.Handler, routetest.Add) { return newChi() }, hide)},
		"Gin": {Syntax: routetest.Gin, Build: func(p *core.Policy) (http.Handler, routetest.Add) {
			return newGin(ginlimit.New(p))
		}},
		"hidden Gin": {Syntax: routetest.Gin, Hidden: true, Build: around(func() (http.Handler, routetest.Add) { return newGin() }, hide)},
		"Echo": {Syntax: routetest.Echo, Build: func(p *core.Policy) (http.Handler, routetest.Add) {
			e := echo.New()
			e.Use(echolimit.New(p))
			return e, func(pattern string, h http.Handler) { e.GET(pattern, echo.WrapHandler(h)) }
		}},
		"Echo 5": {Syntax: routetest.Echo, Build: func(p *core.Policy) (http.Handler, routetest.Add) {
			e := echo5.New()
			e.Use(echo5limit.New(p))
			return e, func(pattern string, h http.Handler) { e.GET(pattern, echo5.WrapHandler(h)) }
		}},
	} {
		t.Run(name, func(t *testing.T) { routetest.Check(t, c) })
	}
}

func TestRouteRuleWhereTheRouterIsHidden(t *testing.T) {
	type wrapper = func(http.Handler) http.Handler
	mount := func(h http.Handler) http.Handler {
		outer := http.NewServeMux()
		outer.Handle("/api/", h)
		return outer
	}
	strip := func(h http.Handler) http.Handler { return http.StripPrefix("/api", h) }
	for name, c := range map[string]struct {
		registered string
		wire       func(limit wrapper, mux http.Handler) http.Handler
	}{
		"behind middleware": {"/api", func(limit wrapper, mux http.Handler) http.Handler { return limit(hide(mux)) }},
		"around a mount":    {"", func(limit wrapper, mux http.Handler) http.Handler { return limit(mount(strip(mux))) }},
		"within a mount":    {"/api", func(limit wrapper, mux http.Handler) http.Handler { return mount(limit(hide(mux))) }},
		"after StripPrefix": {"", func(limit wrapper, mux http.Handler) http.Handler { return mount(strip(limit(mux))) }},
		"both":              {"", func(limit wrapper, mux http.Handler) http.Handler { return mount(strip(limit(hide(mux)))) }},
		"around a Chi mount": {"/api", func(limit wrapper, mux http.Handler) http.Handler {
			r := chi.NewRouter()
			r.Mount("/api", hide(mux))
			return limit(r)
		}},
	} {
		mux := http.NewServeMux()
		for _, action := range []string{"reset", "view"} {
			mux.HandleFunc("POST "+c.registered+"/users/{id}/"+action, func(http.ResponseWriter, *http.Request) {})
		}
		rule := core.By("reset", keyfunc.Param("id"), core.PerHour(3)).When(match.Route("POST /api/users/{id}/reset"))
		h := c.wire(httplimit.New(core.New(core.WithLogger(slog.New(slog.DiscardHandler))).Policy(rule)), mux)
		var got []string
		for _, path := range strings.Fields("ann/reset %61nn/reset ann/reset ann/reset ann/view bob/reset a%2Fb/reset a%2fb/reset a%2Fb/reset a%2Fb/%72eset") {
			w := httptest.NewRecorder()
			h.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/api/users/"+path, nil))
			got = append(got, fmt.Sprint(w.Code))
		}
		if got, want := strings.Join(got, " "), "200 200 200 429 200 200 200 200 200 429"; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
