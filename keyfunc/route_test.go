package keyfunc_test

import (
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"testing"

	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
)

func TestRoute(t *testing.T) {
	for _, c := range []struct{ method, pattern, want string }{
		{"GET", "GET /users/{id}", "GET /users/{id}"},
		{"HEAD", "GET example.com/users/{id}", "GET /users/{id}"},
		{"DELETE", "/users/{id}", "DELETE /users/{id}"},
		{"BREW", "/users/{id}", "OTHER /users/{id}"},
		{"get", "/users/{id}", "OTHER /users/{id}"},
		{"GET", "", "(unmatched)"},
		{"BREW", "", "(unmatched)"},
	} {
		if got := keyOf(keyfunc.Route(), &http.Request{Method: c.method, Pattern: c.pattern}); got != c.want {
			t.Errorf("%s on %q: got %q, want %q", c.method, c.pattern, got, c.want)
		}
	}
}

func TestMoreRoutesThanAreCached(t *testing.T) {
	var wg sync.WaitGroup
	for _, method := range []string{"GET", "PUT", "PUT"} {
		wg.Go(func() {
			for i := range 5000 {
				pattern := "/" + strconv.Itoa(i)
				if got := keyOf(keyfunc.Route(), &http.Request{Method: method, Pattern: pattern}); got != method+" "+pattern {
					t.Errorf("%s %s: got %q", method, pattern, got)
					return
				}
			}
		})
	}
	wg.Wait()
}

func TestHost(t *testing.T) {
	for target, want := range map[string]string{
		"https://API.Example.com/a":      "api.example.com",
		"https://u:p@example.com.:0443/": "example.com",
		"http://example.com:80":          "example.com",
		"http://example.com:":            "example.com",
		"http://example.com:443":         "example.com:443",
		"https://Example.com:08443":      "example.com:8443",
		"https://[2001:DB8:0::1]:443":    "[2001:db8::1]",
		"https://[2001:db8::1]:8443":     "[2001:db8::1]:8443",
		"http://[::ffff:192.0.2.1]":      "192.0.2.1",
	} {
		u, err := url.Parse(target)
		if err != nil {
			t.Fatal(err)
		}
		r := &http.Request{URL: u, Host: "other.example", Pattern: "/inherited"}
		out := view(&request.State{HTTP: r, Outbound: true})
		if host, route := keyfunc.Host()(out), keyfunc.Route()(out); host != want || route != want {
			t.Errorf("%s: Host gives %q and Route %q, want %q", target, host, route, want)
		}
		if got := keyOf(keyfunc.Host(), r); got != "" {
			t.Errorf("%s inbound: the client chose the key %q", target, got)
		}
	}
}
