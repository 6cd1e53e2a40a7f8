package keyfunc_test

import (
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/weir/weir/keyfunc"
)

func isAddressKey(key string) bool {
	if ip, err := netip.ParseAddr(key); err == nil {
		return ip.Unmap().WithZone("").String() == key
	}
	p, err := netip.ParsePrefix(key)
	return err == nil && p.Bits() == 56 && p.Masked().String() == key
}

func FuzzRemoteAddr(f *testing.F) {
	for _, s := range []string{"203.0.113.7:80", "1.02.3.4:5", "[fe80::1%a]:1", "[::ffff:1.2.3.4]:1", "@"} {
		f.Add(s)
	}
	grouped, whole := keyfunc.IP(), keyfunc.IPv6Prefix(keyfunc.IP(), 128)
	f.Fuzz(func(t *testing.T, peer string) {
		r := &http.Request{RemoteAddr: peer}
		if key := keyOf(grouped, r); key != "" && !isAddressKey(key) {
			t.Fatalf("%q is not a canonical address", key)
		}
		ap, err := netip.ParseAddrPort(peer)
		want := ap.Addr().Unmap().WithZone("").String()
		if err != nil || len(ap.Addr().Zone()) > 16 || strings.Contains(ap.Addr().Zone(), "]") || len(peer) > 128 || strings.HasPrefix(want, "64:ff9b:") {
			return
		}
		if got := keyOf(whole, r); got != want {
			t.Fatalf("got %q, netip reads %q", got, want)
		}
	})
}

// fuzzHeader checks that any header gives a canonical address, and that nothing
// a client writes changes the meaning of what a proxy appends.
func fuzzHeader(f *testing.F, key keyfunc.Func, name, appended string) {
	for _, s := range []string{"", ",", "192.0.2.1:1, [::1]", `for="[::1]:_a";by=x, for=10.0.0.2`, `for=192.0.2.1;x="\`, appended} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := keyOf(key, from(proxy+":1", name, text)); !isAddressKey(got) {
			t.Fatalf("%q is not a canonical address", got)
		}
		for _, header := range [][]string{{name, text + ", " + appended}, {name, text, name, appended}} {
			if got := keyOf(key, from(proxy+":1", header...)); got != client {
				t.Fatalf("%q: got %q, want %s", header, got, client)
			}
		}
	})
}

func FuzzXForwardedFor(f *testing.F) {
	fuzzHeader(f, keyfunc.XForwardedFor("10.0.0.0/8"), xff, client+", 10.0.0.2")
}

func FuzzForwarded(f *testing.F) {
	fuzzHeader(f, keyfunc.Forwarded("10.0.0.0/8"), "Forwarded", `for="203.0.113.7:1";host="a,\"b", for=10.0.0.2`)
}

func FuzzXRealIP(f *testing.F) { fuzzHeader(f, keyfunc.XRealIP(proxy), "X-Real-IP", client) }

func FuzzHops(f *testing.F) { fuzzHeader(f, keyfunc.Hops(2, proxy), xff, client+", 198.51.100.9") }
