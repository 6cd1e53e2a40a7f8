package keytext

import (
	"net/http"
	"strings"

	"github.com/weir/weir/internal/request"
)

// Unmatched is the route key of every request that has no route.
const Unmatched = "(unmatched)"

// Method returns a request's method as a route key has it. A client can invent
// methods, so the unknown ones share a name.
func Method(method string) string {
	switch method {
	case "", http.MethodGet, http.MethodHead:
		return http.MethodGet
	case http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
		http.MethodOptions, http.MethodConnect, http.MethodTrace:
		return method
	}
	return "OTHER"
}

// TypedRoute returns the key of a method and a pattern.
func TypedRoute(text string) (key string, ok bool) {
	if text = strings.TrimSpace(text); text == Unmatched {
		return text, true
	}
	typed, rest, _ := strings.Cut(text, " ")
	pattern := strings.TrimSpace(rest)
	if !request.IsToken(typed) || !strings.HasPrefix(pattern, "/") {
		return "", false
	}
	if method := Method(strings.ToUpper(typed)); method != typed || pattern != rest {
		return method + " " + pattern, true
	}
	return text, true
}
