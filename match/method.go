package match

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/weir/weir/internal/ready"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
)

// Method matches a request with one of the methods, which may be given in either
// case. GET also matches HEAD, which routers send to the same handler.
func Method(methods ...string) Func { return anyOf("match.Method", "POST", methods, method) }

func method(want string) (Func, error) {
	want = strings.ToUpper(want)
	if !request.IsToken(want) || strings.ContainsAny(want, "|*+&") || want == "ANY" || want == "ALL" {
		return nil, errors.New("is not one method")
	}
	return described(ready.MatchMethod, want, func(r keyfunc.Request) bool {
		got := cmp.Or(stateOf(r).Method(), http.MethodGet)
		return got == want || got == http.MethodHead && want == http.MethodGet
	}), nil
}

// Preflight matches the request that a browser sends before a cross-origin call:
// OPTIONS with Origin and Access-Control-Request-Method, and no body. Any client
// can send one, so exempt it only where CORS middleware or an OPTIONS route
// answers it, not a handler that takes every method.
func Preflight() Func {
	return func(r keyfunc.Request) bool {
		s := stateOf(r)
		return s.Method() == http.MethodOptions && !s.HasBody() &&
			s.FirstHeader("Origin") != "" && s.FirstHeader("Access-Control-Request-Method") != ""
	}
}
