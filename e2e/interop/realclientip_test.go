package interop

import (
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/realclientip/realclientip-go"

	"github.com/weir/weir/keyfunc"
)

func TestChainsAgreeWithRealClientIP(t *testing.T) {
	trusted := []string{"10.0.0.0/8", "192.0.2.128/25", "fd00::/8"}
	ranges, err := realclientip.AddressesAndRangesToIPNets(trusted...)
	if err != nil {
		t.Fatal(err)
	}
	nodes := []string{
		"10.1.2.3", "10.0.0.9:80", "192.0.2.127", "192.0.2.128", "11.0.0.0:1",
		"[fd00::1]:443", "[2001:DB8::1]", "[::ffff:10.0.0.1]", "[::ffff:9.9.9.9]:9",
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for name, f := range map[string]keyfunc.Func{"X-Forwarded-For": keyfunc.XForwardedFor(trusted...), "Forwarded": keyfunc.Forwarded(trusted...)} {
		oracle := realclientip.Must(realclientip.NewRightmostTrustedRangeStrategy(name, ranges))
		for range 2000 {
			var text strings.Builder
			for i := range 1 + rng.IntN(6) {
				node := "203.0.113.7"
				if i > 0 {
					text.WriteString([]string{",", ", ", "\n"}[rng.IntN(3)])
					node = nodes[rng.IntN(len(nodes))]
				}
				if name == "Forwarded" {
					node = `proto=https;for="` + node + `"`
				}
				text.WriteString(node)
			}
			r := &http.Request{RemoteAddr: "10.0.0.1:1", Header: http.Header{}}
			r.Header[name] = strings.Split(text.String(), "\n")
			if got, want := keyfunc.IPv6Prefix(f, 128)(keyfunc.NewRequest(r, nil)), oracle.ClientIP(r.Header, r.RemoteAddr); got != want {
				t.Fatalf("%v: got %q, realclientip says %q", r.Header, got, want)
			}
		}
	}
}
