package interop

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gorilla/mux"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/routetest"
	"github.com/weir/weir/keyfunc"
)

type gorilla struct{}

func (gorilla) Route(r *http.Request) (pattern string) {
	if route := mux.CurrentRoute(r); route != nil {
		pattern, _ = route.GetPathTemplate() // "" for a route without a path
	}
	return pattern
}

func (gorilla) Param(r *http.Request, name string) string { return mux.Vars(r)[name] }

func (gorilla) Value(any) any { return nil }

func Example_gorilla() {
	policy := core.New().Policy(core.By("user", keyfunc.Join(keyfunc.Route(), keyfunc.Param("id")), core.PerMinute(1)))

	ok := func(http.ResponseWriter, *http.Request) {}
	r := mux.NewRouter()
	r.Use(httplimit.New(policy, httplimit.WithRouter(gorilla{})))
	r.HandleFunc("/users/{id}", ok)
	r.HandleFunc("/posts/{id}", ok)

	for _, path := range []string{"/users/ann", "/users/bob", "/posts/ann", "/users/%61nn"} {
		w := httptest.NewRecorder()
		r.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		fmt.Println(path, w.Code)
	}
	// Output:
	// /users/ann 200
	// /users/bob 200
	// /posts/ann 200
	// /users/%61nn 429
}

func TestGeneratedGorillaPatterns(t *testing.T) {
	for _, hidden := range []bool{false, true} {
		routetest.Check(t, routetest.Router{Syntax: routetest.Gorilla, Hidden: hidden, Build: func(p *core.Policy) (http.Handler, routetest.Add) {
			r := mux.NewRouter()
			add := func(pattern string, h http.Handler) { r.Handle(pattern, h) }
			if hidden {
				return httplimit.New(p)(r), add
			}
			r.Use(httplimit.New(p, httplimit.WithRouter(gorilla{})))
			return r, add
		}})
	}
}
