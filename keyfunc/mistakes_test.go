package keyfunc_test

import (
	"errors"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
)

func TestWiringMistakes(t *testing.T) {
	ip := keyfunc.IP()
	for want, f := range map[string]keyfunc.Func{
		"XForwardedFor: no trusted proxy":    keyfunc.XForwardedFor(),
		"XRealIP: no trusted proxy":          keyfunc.XRealIP(),
		"AddressHeader: no trusted proxy":    keyfunc.AddressHeader("CF-Connecting-IP"),
		"Hops: no trusted proxy":             keyfunc.Hops(1),
		`"10.0.0.0/33" is not an address`:    keyfunc.Forwarded(proxy, "10.0.0.0/33"),
		`"" is not an address`:               keyfunc.Forwarded(""),
		"XForwardedFor: trusting every":      keyfunc.XForwardedFor("0.0.0.0/0"),
		"Forwarded: trusting every":          keyfunc.Forwarded("::/0"),
		"at least 1, got 0":                  keyfunc.Hops(0, proxy),
		`"10.0.0.0/8" is not a header name`:  keyfunc.AddressHeader("10.0.0.0/8"),
		`"" is not a header name`:            keyfunc.Header(""),
		`"X-Key:" is not a header name`:      keyfunc.Header("X-Key:"),
		"Param: the name is empty":           keyfunc.Param(""),
		"from 1 to 128, got 0":               keyfunc.IPv6Prefix(ip, 0),
		"from 1 to 128, got 129":             keyfunc.IPv6Prefix(ip, 129),
		"IPv6Prefix: argument 1 is nil":      keyfunc.IPv6Prefix(nil, 64),
		"Address: the function is nil":       keyfunc.Address(nil),
		"Value: the function is nil":         keyfunc.Value[int]("k", nil),
		"User: <nil> cannot name a value":    keyfunc.User(nil),
		"Value: []int{} cannot name a value": keyfunc.Value([]int{}, strings.ToLower),
		`":id" is a piece of a pattern`:      keyfunc.Param(":id"),
		`"{id}" is a piece of a pattern`:     keyfunc.Param("{id}"),
		"takes Host out of the headers":      keyfunc.Header("host"),
		"use keyfunc.Forwarded":              keyfunc.AddressHeader("forwarded", proxy),
		"does not read the client's address": keyfunc.IPv6Prefix(keyfunc.Header("X-Key"), 64),
		"Join: no functions":                 keyfunc.Join(),
		"First: argument 2 is nil":           keyfunc.First(ip, nil),
	} {
		for _, f := range []keyfunc.Func{f, keyfunc.First(ip, keyfunc.Join(keyfunc.IPv6Prefix(f, 64)))} {
			if err := f.Validate(); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want an error with %q", err, want)
			}
		}
	}
}

func TestValidateCallsNoFunctionOfTheUser(t *testing.T) {
	own := func(keyfunc.Request) string {
		t.Error("called")
		return ""
	}
	for i, f := range []keyfunc.Func{nil, own, keyfunc.Join(own), keyfunc.IP(), keyfunc.XRealIP(proxy), keyfunc.Route()} {
		if err := f.Validate(); err != nil {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func TestHeaderRefusesTheClientsAddress(t *testing.T) {
	for name := range strings.FieldsSeq(`X-Forwarded-For X-Real-IP Forwarded CF-Connecting-IP CF-Connecting-IPv6 CF-Pseudo-IPv4
		True-Client-IP Fly-Client-IP Fastly-Client-IP X-Client-IP X-Cluster-Client-IP X-Azure-ClientIP X-Azure-SocketIP
		X-AppEngine-User-IP CloudFront-Viewer-Address X-Envoy-External-Address X-Original-Forwarded-For X-Forwarded
		X-Remote-Addr REMOTE_ADDR X-IP-Address`) {
		if err := keyfunc.Header(name).Validate(); err == nil || !strings.Contains(err.Error(), "pick its own key") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for _, name := range []string{"X-API-Key", "X-Membership", "X-Zip", "X-Wallet-Address", "X-Forwarded-User", "CF-IPCountry"} {
		if err := keyfunc.Header(name).Validate(); err != nil {
			t.Error(err)
		}
	}
}

func TestABrokenFunctionPanicsWithItsMistake(t *testing.T) {
	f := keyfunc.Param("")
	defer func() {
		if err, _ := recover().(error); !errors.Is(err, f.Validate()) {
			t.Errorf("got panic %v", err)
		}
	}()
	keyOf(f, from(""))
}

func problem(f keyfunc.Func, r *http.Request) string {
	s := &request.State{HTTP: r}
	if f(view(s)); s.Mistake == nil {
		return "none"
	}
	return s.Mistake.Problem
}

func TestMistakesAtRequestTime(t *testing.T) {
	ip, chain := keyfunc.IP(), keyfunc.XForwardedFor(proxy)
	for i, c := range []struct {
		f    keyfunc.Func
		r    *http.Request
		want string
	}{
		{ip, from("10.0.0.1:1", xff, client), "is ignored"},
		{ip, from("[::1]:1", "X-Real-IP", client), "is ignored"},
		{ip, from("@", "Forwarded", "for="+client), "is ignored"},
		{ip, from("10.0.0.1:1", "Accept", "*/*"), "none"},
		{ip, from("198.51.100.4:1", xff, client), "none"},
		{ip, from(client), "no port"},
		{ip, from("10.0.0.1", xff, "10.0.0.1"), "no port"},
		{chain, from("2001:db8::1"), "no port"},
		{chain, from("172.16.0.1:1", xff, client), "not trusted"},
		{chain, from("198.51.100.4:1", xff, client), "none"},
		{chain, from("10.0.0.1:1", xff, client), "none"},
		{chain, from("10.0.0.1:1"), "none"},
		{chain, from("10.0.0.1:1", "X-Real-IP", client), "not the one"},
		{keyfunc.Hops(2, proxy), from("10.0.0.1:1", xff, client), "has no address"},
		{keyfunc.Host(), from(""), "inbound"},
		{keyfunc.Route(), from(""), "cannot see the router"},
		{keyfunc.First(keyfunc.Param("id"), ip), from("198.51.100.4:1"), "cannot see the router"},
	} {
		if got := problem(c.f, c.r); !strings.Contains(got, c.want) {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
}

func TestIgnoredHeaderIsNoticedAfterManyHealthChecks(t *testing.T) {
	ip, check, proxied := keyfunc.IP(), from("10.0.0.1:1", "Accept", "*/*"), from("10.0.0.1:1", xff, client)
	for range 5000 {
		keyOf(ip, check)
	}
	for range 5000 {
		if problem(ip, proxied) != "none" {
			return
		}
	}
	t.Error("never reported")
}

func TestLocalPeersAreThePrivateRanges(t *testing.T) {
	ip, private, r := keyfunc.IP(), keyfunc.XRealIP(keyfunc.PrivateRanges), from("", "X-Real-IP", client)
	for i := range 1 << 16 {
		a := netip.AddrFrom4([4]byte{byte(i >> 8), byte(i), 0, 1})
		r.RemoteAddr = netip.AddrPortFrom(a, 1).String()
		want := a.IsPrivate() || a.IsLoopback() || a.IsLinkLocalUnicast()
		if reported, trusted := problem(ip, r) != "none", keyOf(private, r) == client; reported != want || trusted != want {
			t.Fatalf("%v: reported %v and trusted %v, want %v", a, reported, trusted, want)
		}
	}
}
