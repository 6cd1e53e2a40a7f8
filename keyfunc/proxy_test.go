package keyfunc_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/keyfunc"
)

const (
	proxy  = "10.0.0.1"
	client = "203.0.113.7"
	xff    = "X-Forwarded-For"
)

// checkLines sends each header from a trusted proxy and from a stranger. A
// newline separates the lines of a header.
func checkLines(t *testing.T, f keyfunc.Func, name string, cases map[string]string) {
	t.Helper()
	for header, want := range cases {
		for peer, want := range map[string]string{proxy: want, "198.51.100.4": "198.51.100.4"} {
			r := from(peer+":1", xff, "192.0.2.9", "X-Real-IP", "192.0.2.9", "Forwarded", "for=192.0.2.9")
			r.Header[http.CanonicalHeaderKey(name)] = strings.Split(header, "\n")
			if got := keyOf(f, r); got != want {
				t.Errorf("%s: %.80q from %s: got %q, want %q", name, header, peer, got, want)
			}
		}
	}
}

func TestXForwardedFor(t *testing.T) {
	checkLines(t, keyfunc.XForwardedFor("10.0.0.0/8", "fd00::1"), xff, map[string]string{
		"192.0.2.1, 203.0.113.7, 10.0.0.2":        client,
		"192.0.2.1\n203.0.113.7\n10.0.0.2":        client,
		"junk,\t203.0.113.7 ,fd00::1":             client,
		"203.0.113.7, ::ffff:10.0.0.2":            client,
		"203.0.113.7:50412":                       client,
		strings.Repeat("x", 1<<20) + "," + client: client,
		strings.Repeat(",", 1<<20) + client:       client,
		"[2001:db8:0:1ff::1]:50412":               "2001:db8:0:100::/56",
		"[2001:db8:0:1ff::1]":                     "2001:db8:0:100::/56",
		"192.0.2.1, 64:ff9b::10.0.0.2":            "64:ff9b::a00:2",
		"10.0.0.3, 10.0.0.2":                      "10.0.0.3",
		"192.0.2.1, 203.0.113.7,, ,10.0.0.2":      client,
		"203.0.113.7\n\n10.0.0.2":                 client,
		",,10.0.0.2":                              "10.0.0.2",
		"192.0.2.1, unknown, 10.0.0.2":            "10.0.0.2",
		"":                                        proxy,
		"unknown":                                 proxy,
		"192.0.2.1, ":                             proxy,
		"192.0.2.1\n":                             proxy,
		"203.0.113.007":                           proxy,
		strings.Repeat("1:", 1<<19):               proxy,
	})
}

func TestForwarded(t *testing.T) {
	checkLines(t, keyfunc.Forwarded("10.0.0.0/8"), "Forwarded", map[string]string{
		`for=192.0.2.1, for=203.0.113.7;proto=https, for=10.0.0.2`: client,
		"for=192.0.2.1\nby=10.0.0.1; For=\"203.0.113.7:_p\"":       client,
		`for=203.0.113.7;x="a, for=192.0.2.1"`:                     client,
		`for=203.0.113.7;x="\", for=192.0.2.1;y=\\"`:               client,
		`for=192.0.2.1;x=", for=203.0.113.7`:                       client,
		`for=192.0.2.1;x=", for="203.0.113.7"`:                     client,
		`for=192.0.2.1;x="\, for=203.0.113.7;host=""`:              client,
		strings.Repeat(`"`, 1<<20+1) + ",for=" + client:            client,
		"for=" + client + ";host=" + strings.Repeat("h", 1<<20):    client,
		`for="[2001:db8:0:1ff::1]:4711"`:                           "2001:db8:0:100::/56",
		`for=203.0.113.7;for=192.0.2.1`:                            proxy,
		`for=203.0.113.7,, for=10.0.0.2`:                           client,
		`for=192.0.2.1, for="", for=10.0.0.2`:                      "10.0.0.2",
		`for=192.0.2.1,`:                                           proxy,
		`for=192.0.2.1, proto=https`:                               proxy,
		`for=192.0.2.1, for=_hidden`:                               proxy,
		`for=192.0.2.1, for=unknown`:                               proxy,
		`for=192.0.2.1;x="`:                                        proxy,
		``:                                                         proxy,
	})
}

func TestSingleAddressHeaders(t *testing.T) {
	cases := map[string]string{
		client: client, "192.0.2.1\n" + client: client, "192.0.2.1, 10.0.0.9": "10.0.0.9", "": proxy, "unknown": proxy,
	}
	checkLines(t, keyfunc.XRealIP(proxy), "X-Real-IP", cases)
	checkLines(t, keyfunc.AddressHeader("cf-connecting-ip", keyfunc.PrivateRanges), "CF-Connecting-IP", cases)
}

func TestHops(t *testing.T) {
	checkLines(t, keyfunc.Hops(2, "::ffff:10.0.0.0/104"), xff, map[string]string{
		"192.0.2.1, 203.0.113.7, 198.51.100.9":  client,
		"203.0.113.7\n198.51.100.9":             client,
		"192.0.2.1, 10.0.0.9, 198.51.100.9":     "10.0.0.9",
		"192.0.2.1, 203.0.113.7,, 198.51.100.9": client,
		",, 198.51.100.9":                       proxy,
		"192.0.2.1, junk, 198.51.100.9":         proxy,
		"198.51.100.9":                          proxy,
	})
}

func TestNoFallbackToAnotherHeader(t *testing.T) {
	if got := keyOf(keyfunc.XForwardedFor(proxy), from(proxy+":1", "X-Real-IP", client)); got != proxy {
		t.Errorf("got %q, want the proxy", got)
	}
}

func TestProxyOnUnixSocket(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	l, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	f := keyfunc.Join(keyfunc.XForwardedFor(keyfunc.UnixSocket), keyfunc.XForwardedFor(keyfunc.PrivateRanges), keyfunc.IP())
	srv := &httptest.Server{Listener: l, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, keyOf(f, r))
	})}}
	srv.Start()
	defer srv.Close()

	conn, err := net.Dial("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	_, _ = io.WriteString(conn, "GET / HTTP/1.0\r\nX-Forwarded-For: 203.0.113.7\r\n\r\n")
	if reply, _ := io.ReadAll(conn); !strings.HasSuffix(string(reply), "\n203.0.113.7||") {
		t.Errorf("got %q, want the client from the first function alone", reply)
	}
	if got := keyOf(keyfunc.XForwardedFor(keyfunc.UnixSocket), from("127.0.0.1:1", xff, client)); got != "127.0.0.1" {
		t.Errorf("a TCP peer passed for a Unix socket: got %q", got)
	}
}
