package match_test

import (
	"math/rand/v2"
	"net/http"
	"net/netip"
	"slices"
	"testing"

	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

func TestAddresses(t *testing.T) {
	client := keyfunc.IPv6Prefix(keyfunc.XForwardedFor("10.0.0.1"), 48)
	f := match.Addresses(client, "203.0.113.7", "::ffff:192.0.2.0/120", "2001:db8::1", keyfunc.PrivateRanges)
	for _, c := range []struct {
		peer, forwarded string
		want            effect
	}{
		{"203.0.113.7:1", "", both},
		{"[::ffff:203.0.113.7]:1", "", both},
		{"192.0.2.255:1", "", both},
		{"[fe80::1%eth0]:1", "", both},
		{"10.0.0.1:1", "", both},
		{"10.0.0.1:1", "2001:db8::1", both},
		{"10.0.0.1:1", "2001:db8::2", neither},
		{"10.0.0.1:1", "203.0.113.8", neither},
		{"10.0.0.1:1", "unknown", ruleOnly},
		{"198.51.100.4:1", "203.0.113.7", neither},
		{"[64:ff9b::10.0.0.1]:1", "", neither},
		{"@", "", neither},
	} {
		r := &http.Request{RemoteAddr: c.peer, Header: http.Header{}}
		if c.forwarded != "" {
			r.Header.Set("X-Forwarded-For", c.forwarded)
		}
		if got := effectOf(f, r); got != c.want {
			t.Errorf("%s forwarding %q: matches for %s, want %s", c.peer, c.forwarded, got, c.want)
		}
	}
}

func TestAddressesReportsAKeyThatIsNoAddress(t *testing.T) {
	s := &request.State{HTTP: parse("GET /")}
	f := match.Addresses(func(keyfunc.Request) string { return "alice" }, "0.0.0.0/0")
	if f(keyfunc.Request(request.NewView(s))) || s.Mistake == nil {
		t.Errorf("want no match and a mistake, got mistake %v", s.Mistake)
	}
}

func TestAddressesAgreesWithALinearSearch(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func() netip.Addr {
		b := make([]byte, []int{4, 16}[rng.IntN(2)])
		for _, i := range []int{0, len(b) / 2, len(b) - 1} {
			b[i] = byte(rng.IntN(4)) * 65
		}
		a, _ := netip.AddrFromSlice(b)
		return a
	}
	for range 300 {
		var ranges []netip.Prefix
		var list []string
		for range rng.IntN(12) {
			a := random()
			p := netip.PrefixFrom(a, rng.IntN(a.BitLen()+1))
			ranges, list = append(ranges, p), append(list, p.String())
		}
		f := match.Addresses(keyfunc.IP(), list...)
		for range 50 {
			a := random()
			want := slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(a) })
			if got := f(keyfunc.NewRequest(&http.Request{RemoteAddr: netip.AddrPortFrom(a, 1).String()}, nil)); got != want {
				t.Fatalf("%v in %v: got %v", a, list, got)
			}
		}
	}
}

func TestKeys(t *testing.T) {
	f := match.Keys(keyfunc.Header("X-Key"), "acme", "")
	for key, want := range map[string]effect{"acme": both, "Acme": neither, "acme2": neither, "": neither} {
		if got := effectOf(f, &http.Request{Header: http.Header{"X-Key": {key}}}); got != want {
			t.Errorf("%q: matches for %s, want %s", key, got, want)
		}
	}
}

func TestKeysAreReadAsTheFunctionSpellsThem(t *testing.T) {
	f := match.Keys(keyfunc.First(keyfunc.Header("X-Key"), keyfunc.IP()), "acme", "2001:DB8::1")
	for _, r := range []*http.Request{{Header: http.Header{"X-Key": {"acme"}}}, {RemoteAddr: "[2001:db8::2]:1"}} {
		if got := effectOf(f, r); got != both {
			t.Errorf("%v from %q: matches for %s", r.Header, r.RemoteAddr, got)
		}
	}
}
