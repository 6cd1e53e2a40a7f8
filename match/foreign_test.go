package match_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"testing"

	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

// A piecewise gives a request as Fiber and gRPC do, and counts the copies made of it.
type piecewise struct {
	r      *http.Request
	copies int
}

func (*piecewise) Route(*http.Request) string         { return "/users/:id" }
func (*piecewise) Param(*http.Request, string) string { return "7" }
func (*piecewise) Value(any) any                      { return "ann" }
func (*piecewise) Dialect() request.Dialect           { return request.Usual }
func (p *piecewise) Context() context.Context         { return p.r.Context() }
func (p *piecewise) Method() string                   { return p.r.Method }
func (p *piecewise) Host() string                     { return p.r.Host }
func (p *piecewise) HasBody() bool                    { return p.r.ContentLength != 0 }
func (p *piecewise) URL() *url.URL                    { return p.r.URL }
func (p *piecewise) Header(name string) []string      { return p.r.Header[name] }
func (p *piecewise) Complete(*http.Request)           { p.copies++ }

func (p *piecewise) Peer() net.Addr {
	return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(p.r.RemoteAddr))
}

func TestReadyFunctionsReadAForeignRequestAlikeAndWithoutACopy(t *testing.T) {
	const proxies = "10.0.0.0/8"
	ip, key := keyfunc.IP(), keyfunc.Header("X-Api-Key")
	keys := []keyfunc.Func{
		ip, keyfunc.IPv6Prefix(ip, 128), keyfunc.XForwardedFor(proxies), keyfunc.Forwarded(proxies), keyfunc.XRealIP(proxies),
		keyfunc.AddressHeader("CF-Connecting-IP", proxies), keyfunc.Hops(1, proxies), keyfunc.Address(func(keyfunc.Request) netip.Addr { return netip.Addr{} }),
		key, keyfunc.Param("id"), keyfunc.Route(), keyfunc.Host(), keyfunc.User("uid"), keyfunc.Value("uid", func(id string) string { return id }),
		keyfunc.Join(key, ip), keyfunc.First(keyfunc.Header("X-Absent"), ip),
	}
	matchers := []match.Func{
		match.Method("GET"), match.Preflight(), match.Path("/users/7"), match.PathPrefix("/users"), match.Route("GET /users/{id}"), match.Route("/other"),
		match.Addresses(ip, proxies), match.Keys(key, "secret"), match.Not(match.Any(match.Method("PUT"), match.All(match.Method("GET"), match.Path("/users/7")))),
	}
	for _, peer := range []string{"10.0.0.1:4000", "[::ffff:10.0.0.1]:4000", "203.0.113.7:4000", "[2001:db8:1:2::3]:4000", "[fe80::1%eth0]:4000"} {
		for method, target := range map[string]string{http.MethodGet: "/users/7", http.MethodHead: "/users//%37/", http.MethodOptions: "/usersx"} {
			r := httptest.NewRequest(method, target, nil)
			r.RemoteAddr, r.Header = peer, http.Header{
				"X-Api-Key": {"secret"}, "X-Forwarded-For": {"198.51.100.1", "198.51.100.2, 10.0.0.2"}, "Forwarded": {"for=198.51.100.3"},
				"X-Real-Ip": {"198.51.100.4"}, "Cf-Connecting-Ip": {"198.51.100.5"}, "Origin": {"https://example.com"}, "Access-Control-Request-Method": {"PUT"},
			}
			source := &piecewise{r: r}
			foreign, own := keyfunc.NewRequest(request.Foreign, source), keyfunc.NewRequest(r, source)
			for i, f := range keys {
				if got, want := f(foreign), f(own); got != want || source.copies > 0 {
					t.Fatalf("%s %s from %s, key function %d: got %q and %d copies, want %q and none", method, target, peer, i, got, source.copies, want)
				}
			}
			for i, f := range matchers {
				if got, want := f(foreign), f(own); got != want || source.copies > 0 {
					t.Fatalf("%s %s from %s, matcher %d: got %v and %d copies, want %v and none", method, target, peer, i, got, source.copies, want)
				}
			}
			if foreign.HTTP() != foreign.HTTP() || source.copies != 1 { //nolint:staticcheck // each call could make one
				t.Fatalf("HTTP has made %d copies, want 1", source.copies)
			}
		}
	}
}
