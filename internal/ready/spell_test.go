package ready_test

import (
	"math/rand/v2"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/ready"
	"github.com/weir/weir/keyfunc"
)

var (
	ip, user  = keyfunc.IP(), keyfunc.Header("U")
	functions = map[string]keyfunc.Func{
		"ip": ip, "ip/64": keyfunc.IPv6Prefix(keyfunc.IPv6Prefix(ip, 64), 48), "ip/128": keyfunc.IPv6Prefix(ip, 128),
		"host": keyfunc.Host(), "route": keyfunc.Route(), "given": keyfunc.Given(),
		"own":    func(r keyfunc.Request) string { return ip(r) },
		"first":  keyfunc.First(user, ip),
		"either": keyfunc.First(user, keyfunc.Header("V")),
		"join":   keyfunc.Join(ip, user),
		"nested": keyfunc.IPv6Prefix(keyfunc.First(keyfunc.Join(user, keyfunc.Join(user, user)), keyfunc.First(ip)), 64),
	}
)

func TestTyped(t *testing.T) {
	for _, c := range [][3]string{
		{"ip", " 192.0.2.1:80 ", "192.0.2.1"},
		{"ip", "::ffff:192.0.2.1", "192.0.2.1"},
		{"ip", "192.0.2.1/32", "192.0.2.1"},
		{"ip", "64:ff9b::203.0.113.7", "203.0.113.7"},
		{"ip", "[2001:DB8::1]:443", "2001:db8::/56"},
		{"ip", "2001:db8:0:1::/64", "2001:db8::/56"},
		{"ip", "(empty)", "(empty)"},
		{"ip/64", "2001:db8:0:1::1", "2001:db8:0:1::/64"},
		{"ip/128", "2001:db8:0::1", "2001:db8::1"},
		{"host", "API.Example.com.:443", "api.example.com"},
		{"host", "http://example.com:443/", "example.com:443"},
		{"host", "2001:DB8::1", "[2001:db8::1]"},
		{"route", "head  /users/:id", "GET /users/:id"},
		{"route", "API.example.com:80", "api.example.com"},
		{"route", "SendMail", "SendMail"},
		{"given", " 2001:DB8::1", " 2001:DB8::1"},
		{"own", "2001:db8::1", "2001:db8::1"},
		{"first", "alice", "1:alice"},
		{"first", "1:192.0.2.1", "1:192.0.2.1"},
		{"first", "192.0.2.1", "2:192.0.2.1"},
		{"first", "2001:db8::1", "2:2001:db8::/56"},
		{"first", "2:2001:db8::1", "2:2001:db8::/56"},
		{"join", `2001:db8::1|a\|b`, `2001:db8::/56|a\|b`},
		{"join", "192.0.2.1|", "192.0.2.1|"},
		{"nested", "2001:db8::1", "2:1:2001:db8::/64"},
	} {
		d := ready.Describe(functions[c[0]])
		if got, err := d.Typed(c[1]); err != nil || got != c[2] || d.Counted(c[1]) != c[2] {
			t.Errorf("%q: got %q, %v; counted as %q", c, got, err, d.Counted(c[1]))
		}
	}
}

func TestTextThatNoRequestCanHave(t *testing.T) {
	for _, c := range [][3]string{
		{"ip", "127.0.0.256", `"127.0.0.256" is not an address; write the key like "203.0.113.7"`},
		{"ip", "sk_live_secret", "is not an address"},
		{"ip", "10.0.0.0/8", "10.0.0.0/8 holds many clients"},
		{"ip", "2001:db8::/48", "holds many clients"},
		{"ip", "64:ff9b::/96", "holds many clients"},
		{"ip/128", "2001:db8::/56", "holds many clients"},
		{"host", "example.com/secret", `like "api.example.com"`},
		{"host", "*.example.com", "is not a host"},
		{"route", "/users/:id", `like "GET /users/{id}"`},
		{"route", "GET users", "is not a method and a route pattern"},
		{"first", "10.0.0.0/8", "holds many clients"},
		{"first", "127.0.0.256", `like "1:alice" or "2:203.0.113.7"`},
		{"first", "2:alice", "is not an address"},
		{"either", "sk_live_secret", `like "1:alice" or "2:alice"`},
		{"join", "192.0.2.1", `does not have the 2 parts of keyfunc.Join; write the key like "203.0.113.7|alice"`},
		{"join", "192.0.2.1|a|secret", "does not have the 2 parts"},
		{"join", "10.0.0.0/8|secret", "holds many clients"},
	} {
		d := ready.Describe(functions[c[0]])
		if _, err := d.Typed(c[1]); err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", c, err)
		}
		if got := d.Counted(c[1]); got != c[1] {
			t.Errorf("%q: a direct call is counted as %q", c, got)
		}
	}
}

func TestDoubt(t *testing.T) {
	for _, c := range [][3]string{
		{"own", "2001:db8::1", `type "2001:db8::/56"`},
		{"own", "10.0.0.0/8", "give one address"},
		{"route", "search", "a route is written like"},
		{"own", "192.0.2.1"},
		{"own", "alice"},
		{"route", "GET /"},
		{"join", "192.0.2.1|2001:db8::1"},
	} {
		d := ready.Describe(functions[c[0]])
		if got := d.Doubt(c[1]); (got == "") != (c[2] == "") || !strings.Contains(got, c[2]) {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

func TestARequestsKeyIsTypedAsItself(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"", "", "a", "|", `\`, "1:", "2:", "192.0.2.1", "::1", " ", strings.Repeat("x", 600)}
	text := func() string { return pieces[rng.IntN(len(pieces))] + pieces[rng.IntN(len(pieces))] }
	for range 2000 {
		b := netip.MustParseAddr([]string{"::", "::ffff:0:0", "2001:db8::", "64:ff9b::", "64:ff9b:1::"}[rng.IntN(5)]).As16()
		b[rng.IntN(16)], b[12] = byte(rng.IntN(256)), byte(rng.IntN(12))
		r := &http.Request{
			RemoteAddr: netip.AddrPortFrom(netip.AddrFrom16(b), 1).String(),
			Header:     http.Header{"U": {text()}, "V": {text()}},
			Method:     []string{"GET", "HEAD", "PURGE"}[rng.IntN(3)],
			Pattern:    []string{"", "/", "/a/{id}"}[rng.IntN(3)],
		}
		for name, f := range functions {
			key, d := keytext.Bounded(f(keyfunc.NewRequest(r, nil))), ready.Describe(f)
			if got, err := d.Typed(key); err != nil || got != key {
				t.Fatalf("%s: the key %q is typed as %q, %v", name, key, got, err)
			}
		}
	}
}

func TestAllocCounted(t *testing.T) {
	for _, c := range [][2]string{
		{"ip", "192.0.2.1"}, {"ip", "2001:db8::/56"}, {"ip", "user:42"}, {"given", "alice"}, {"host", "api.example.com"},
		{"route", "GET /a"}, {"route", "alice"}, {"first", "1:alice"}, {"either", "alice"}, {"join", "192.0.2.1|alice"}, {"join", "alice"},
	} {
		d := ready.Describe(functions[c[0]])
		if n := testing.AllocsPerRun(10, func() { d.Counted(c[1]) }); n != 0 {
			t.Errorf("%q: %v allocations", c, n)
		}
	}
}

func FuzzTyped(f *testing.F) {
	for _, seed := range []string{"2:[2001:db8::1%z]:80", `1:a|b\\\|c`, "get  /a", "HTTP://A.b:080/", "::ffff:1.2.3.4/128|"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		keytext.Shorten(text)
		for _, name := range []string{"ip", "first", "join", "nested", "route", "host"} {
			d := ready.Describe(functions[name])
			key, err := d.Typed(text)
			if err != nil || name == "host" || name == "route" { // a URL can name a port that a bare host cannot
				continue
			}
			if again, err := d.Typed(key); err != nil || again != key {
				t.Errorf("%s: %q is typed as %q, and that as %q, %v", name, text, key, again, err)
			}
		}
	})
}
