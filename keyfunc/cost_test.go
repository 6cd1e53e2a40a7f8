package keyfunc_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
)

var costs = []struct {
	name   string
	f      keyfunc.Func
	r      *http.Request
	allocs float64
}{
	{"IPv4", keyfunc.IP(), from("203.0.113.7:50412", "Accept", "*/*"), 0},
	{"IPv4 private", keyfunc.IP(), from("10.0.3.17:50412", "Accept", "*/*"), 0},
	{"IPv6", keyfunc.IP(), from("[2001:db8:0:1ff:1:2:3:4]:50412"), 1},
	{"Unix socket", keyfunc.IP(), from("@"), 0},
	{"XForwardedFor", keyfunc.XForwardedFor("10.0.0.0/8"), from("10.0.0.1:1", xff, "192.0.2.1, 203.0.113.7:1, 10.0.0.2"), 0},
	{"XForwardedFor IPv6", keyfunc.XForwardedFor("fd00::/8"), from("[fd00::1]:1", xff, "2001:db8::1, fd00::2"), 1},
	{"Forwarded", keyfunc.Forwarded(proxy), from("10.0.0.1:1", "Forwarded", `for="203.0.113.7:1";proto=https`), 0},
	{"XRealIP", keyfunc.XRealIP(proxy), from("10.0.0.1:1", "X-Real-IP", client), 0},
	{"Header", keyfunc.Header("x-api-key"), from("", "X-API-Key", "k"), 0},
	{"User", keyfunc.User(userKey{}), holding("alice"), 0},
	{"User integer", keyfunc.User(userKey{}), holding(123456), 1},
	{"Route", keyfunc.Route(), &http.Request{Method: http.MethodGet, Pattern: "/users/{id}"}, 0},
	{"Host", keyfunc.Host(), &http.Request{URL: &url.URL{Scheme: "https", Host: "example.com:8443"}}, 0},
	{"Join", keyfunc.Join(keyfunc.User(userKey{}), keyfunc.IP()), holding("alice"), 1},
	{"First", keyfunc.First(keyfunc.User(userKey{}), keyfunc.IP()), holding(nil), 1},
}

// Route's key is cached now, before another test can fill the cache.
var _ = keyOf(keyfunc.Route(), &http.Request{Pattern: "/users/{id}"})

func TestAllocations(t *testing.T) {
	for _, c := range costs {
		r := view(&request.State{HTTP: c.r, Outbound: c.name == "Host"})
		if got := testing.AllocsPerRun(100, func() { c.f(r) }); got > c.allocs {
			t.Errorf("%s: %v allocations, want at most %v", c.name, got, c.allocs)
		}
	}
}

func BenchmarkKey(b *testing.B) {
	for _, c := range costs {
		b.Run(c.name, func(b *testing.B) {
			r := view(&request.State{HTTP: c.r, Outbound: c.name == "Host"})
			for b.Loop() {
				c.f(r)
			}
		})
	}
}
