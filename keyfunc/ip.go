package keyfunc

import (
	"net/netip"
	"slices"

	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/ready"
	"github.com/weir/weir/internal/request"
)

// IP keys a request by the address of the socket's peer, and believes no header.
// Behind a proxy that is the proxy's address: use [XForwardedFor] there. On a
// Unix socket the key is empty.
func IP() Func {
	w := &headerWatch{mistake: proxyIgnored}
	return described(ready.Description{Kind: ready.Address}, func(r Request) string {
		var ip netip.Addr
		var text string
		if addr := r.state().HTTP.RemoteAddr; addr != "" && addr[0] == '[' && request.View(r).IPv6Bits() <= keytext.NetworkBits {
			ip = keytext.ParseNetwork(addr)
		}
		if !ip.IsValid() {
			ip, text = peer(r)
		}
		w.checkPeer(r, ip)
		return addressKey(r, ip, text)
	})
}

// Address keys a request by the address that find returns, written as [IP]
// writes it. If that is the zero Addr, the key is the socket's peer. It is for
// an address that other middleware has already established.
func Address(find func(Request) netip.Addr) Func {
	if find == nil {
		return brokenf("keyfunc.Address: the function is nil; pass one that finds the client's address")
	}
	fallback := IP()
	return described(ready.Description{Kind: ready.Address}, func(r Request) string {
		if ip := find(r); ip.IsValid() {
			return addressKey(r, ip.Unmap().WithZone(""), "")
		}
		return fallback(r)
	})
}

// IPv6Prefix returns f with IPv6 clients grouped by the first bits of their
// address, from 1 to 128, instead of 56. At 128 the key is the bare address. It
// reaches every address function within f, and leaves IPv4 keys as they are.
func IPv6Prefix(f Func, bits int) Func {
	if err := ready.PartsFault("keyfunc.IPv6Prefix", f); err != nil {
		return broken(err)
	}
	if bits < 1 || bits > 128 {
		return brokenf("keyfunc.IPv6Prefix: the prefix length must be from 1 to 128, got %d", bits)
	}
	d := ready.Describe(f)
	if !mayReadAddress(d) {
		return brokenf("keyfunc.IPv6Prefix: the function does not read the client's address; wrap one such as keyfunc.IP or keyfunc.AddressHeader")
	}
	return described(d.WithIPv6Bits(bits), func(r Request) string {
		if v := request.View(r); v.IPv6Bits() != request.WholeAddress {
			r = Request(v.WithIPv6Bits(uint8(bits)))
		}
		return f(r)
	})
}

func mayReadAddress(d ready.Description) bool {
	return d.Kind == ready.Address || d.Kind == ready.Opaque || slices.ContainsFunc(d.Parts, mayReadAddress)
}

// peer returns the other end of the request's socket.
func peer(r Request) (ip netip.Addr, text string) {
	s := r.state()
	if s.IsForeign() {
		return foreignPeer(s)
	}
	ip, text, hasPort := keytext.ParseAddress(s.HTTP.RemoteAddr)
	if !hasPort && ip.IsValid() {
		s.Mistake = peerRewritten
	}
	return ip, text
}

// addressKey returns the key for what keytext.ParseAddress returned.
func addressKey(r Request, ip netip.Addr, text string) string {
	if text != "" {
		return text
	}
	return keytext.Address(ip, request.View(r).IPv6Bits())
}

// onUnixSocket reports whether the peer is an unnamed, abstract or named socket.
func onUnixSocket(r Request) bool {
	s := r.state().RemoteAddr()
	return s == "" || s[0] == '@' || s[0] == '/'
}
