package match_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

func TestRouteInAnotherRoutersSyntax(t *testing.T) {
	for _, c := range []struct {
		written, routed string
		want            bool
	}{
		{"/users/{id}", "/users/:id", true},
		{"/users/:id/posts", "/users/{user}/posts", true},
		{"/files/{path...}", "/files/*name", true},
		{"/users/{id}", "/users/me", false},
		{"/users/{id}", "/users/*", false},
		{"/users/{id}", "/users/:id/posts", false},
		{"/users/{id}/posts", "/users/:id/likes", false},
		{"/users/{id:[0-9]+}", "/users/{name:[a-z]+}", false},
		{"/users/:id", "/users/{", false},
	} {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.Pattern = c.routed
		if got := match.Route(c.written)(keyfunc.NewRequest(r, nil)); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
