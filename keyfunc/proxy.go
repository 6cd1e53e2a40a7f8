package keyfunc

import (
	"net/http"
	"net/netip"
	"strings"

	"github.com/weir/weir/internal/ipset"
	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/ready"
	"github.com/weir/weir/internal/request"
)

// Names that can stand among the addresses and ranges of trusted proxies.
const (
	// PrivateRanges is every private, loopback and link-local address. Use it
	// only where no client has one: whoever is trusted can choose their key.
	PrivateRanges = "private"

	// UnixSocket is a proxy that connects through a Unix socket.
	UnixSocket = "unix"
)

// Header names as net/http spells them in a map.
const (
	xForwardedFor = "X-Forwarded-For"
	xRealIP       = "X-Real-Ip"
	forwarded     = "Forwarded"
)

// XForwardedFor keys a request by the client's address in X-Forwarded-For.
// Trusted lists your proxies: addresses, CIDR ranges, [PrivateRanges] or
// [UnixSocket]. At least one is required, and a range of every address is a
// mistake, since it would believe what the client wrote.
//
// If the socket's peer is not trusted, it is the client. Otherwise the header is
// read from the right, and the client is the first address that is not trusted.
// Empty elements are ignored, unless the header ends in one. There, or where it
// ends or holds something that is not an address, the key is the last trusted
// address reached. No other header is read.
func XForwardedFor(trusted ...string) Func {
	return newChain("XForwardedFor", &chain{header: xForwardedFor, cut: cutAddress}, trusted)
}

// Forwarded is like [XForwardedFor] for the "for" parameters of the Forwarded
// header of RFC 7239.
func Forwarded(trusted ...string) Func {
	return newChain("Forwarded", &chain{header: forwarded, cut: cutForwarded}, trusted)
}

// XRealIP is [AddressHeader] for X-Real-IP.
func XRealIP(trusted ...string) Func {
	return newChain("XRealIP", &chain{header: xRealIP, cut: cutAddress, hops: 1}, trusted)
}

// AddressHeader keys a request by a header in which a proxy or CDN writes the
// client's address alone, such as CF-Connecting-IP. Trusted lists the peers that
// may send it, as for [XForwardedFor]. From any other peer, or without an
// address in the header, the key is the peer's. Of several values the last counts.
func AddressHeader(name string, trusted ...string) Func {
	if !request.IsToken(name) {
		return brokenf(`keyfunc.AddressHeader: %q is not a header name; pass one like "CF-Connecting-IP" first`, name)
	}
	if name = http.CanonicalHeaderKey(name); name == forwarded {
		return brokenf("keyfunc.AddressHeader: the Forwarded header holds more than an address; use keyfunc.Forwarded")
	}
	return newChain("AddressHeader", &chain{header: name, cut: cutAddress, hops: 1}, trusted)
}

// Hops keys a request by the nth address from the right of X-Forwarded-For,
// where 1 is the last. It is for proxies that always append n addresses between
// them, but whose own you cannot all list. Trusted lists the peers that may send
// the header, as for [XForwardedFor]. From any other peer, or without an address
// in that place, the key is the peer's.
func Hops(n int, trusted ...string) Func {
	if n < 1 {
		return brokenf("keyfunc.Hops: the count must be at least 1, got %d; without a proxy use keyfunc.IP", n)
	}
	return newChain("Hops", &chain{header: xForwardedFor, cut: cutAddress, hops: n}, trusted)
}

// A chain finds the client in a header that proxies append to.
type chain struct {
	header string
	cut    cutFunc
	hops   int // the client's place from the right; 0: the first that is not trusted

	trusted    ipset.Set
	trustsUnix bool

	untrusted, absent headerWatch
}

func newChain(constructor string, c *chain, trusted []string) Func {
	if len(trusted) == 0 {
		return brokenf(`keyfunc.%s: no trusted proxy; pass your proxies' addresses, like "10.0.0.0/8", or use keyfunc.IP`, constructor)
	}
	for _, entry := range trusted {
		if entry == UnixSocket {
			c.trustsUnix = true
		} else if err := c.trusted.Add(entry); err != nil {
			return brokenf("keyfunc.%s: trusted proxy %w", constructor, err)
		}
	}
	if c.hops == 0 && c.trusted.HasEverything() {
		return brokenf("keyfunc.%s: trusting every address (/0) lets a client choose its key; list your proxies, or use keyfunc.Hops", constructor)
	}
	c.untrusted.mistake, c.absent.mistake = proxyUntrusted, wrongHeader
	return described(ready.Description{Kind: ready.Address}, c.key)
}

func (c *chain) key(r Request) string {
	ip, text := peer(r)
	if fromProxy := c.trusted.Contains(ip) || c.trustsUnix && onUnixSocket(r); !fromProxy {
		c.untrusted.checkPeer(r, ip)
		return addressKey(r, ip, text)
	}
	lines := r.state().Header(c.header)
	if len(lines) == 0 {
		if c.absent.due(r) {
			c.absent.check(r)
		}
		return addressKey(r, ip, text)
	}
	ip, text, ok := c.client(ip, text, lines)
	if !ok {
		r.state().Mistake = noClient
		// A list that exempts the proxy's range must not exempt whom it forwards.
		if v := request.View(r); v.Exempting() && v.IPv6Bits() == request.WholeAddress {
			return ""
		}
	}
	return addressKey(r, ip, text)
}

// client walks the header from the right, and never looks at what lies to the
// left of the client, which is the client's own text. If it finds no client it
// returns the farthest proxy that it can vouch for, and false.
func (c *chain) client(proxy netip.Addr, proxyText string, lines []string) (netip.Addr, string, bool) {
	place := 0
	for i := len(lines) - 1; i >= 0; i-- {
		for rest, more := lines[i], true; more; {
			// RFC 9110 has a list's empty elements ignored. But the last place is where
			// the peer writes, and if it wrote nothing the client's own text comes next.
			if place > 0 {
				if rest = strings.TrimRight(rest, ", \t"); rest == "" {
					break
				}
			}
			var node string
			rest, node, more = c.cut(rest)
			if place++; place < c.hops {
				continue
			}
			ip, text, _ := keytext.ParseAddress(node)
			if !ip.IsValid() {
				return proxy, proxyText, false
			}
			if c.hops > 0 || !c.trusted.Contains(ip) {
				return ip, text, true
			}
			proxy, proxyText = ip, text
		}
	}
	return proxy, proxyText, c.hops == 0
}
