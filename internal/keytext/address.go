package keytext

import (
	"cmp"
	"encoding/binary"
	"net/netip"
	"strings"

	"github.com/weir/weir/internal/request"
)

const (
	defaultIPv6Bits = 56

	// maxAddressLen has room for an IPv6 address with brackets, zone and port.
	maxAddressLen = 128

	maxAddressKeyLen = len("ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff/128")
)

// A translator stands for the whole IPv4 internet within one of these ranges.
var (
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	nat64Local = netip.MustParsePrefix("64:ff9b:1::/48")
)

// ParseAddress reads an IP address with or without brackets and port. The ip is
// never IPv4-mapped and has no zone; it is the zero Addr if s is no address. The
// text is the part of s that already is the key, if there is one.
//
// The results are not a struct, which would be too large to stay in registers.
func ParseAddress(s string) (ip netip.Addr, text string, hasPort bool) {
	if ip, n := scanIPv4(s); n > 0 && (n == len(s) || isPort(s[n:])) {
		return ip, s[:n], n < len(s)
	}
	if len(s) > maxAddressLen || !mayBeIPv6(s) {
		return netip.Addr{}, "", false
	}
	if s[0] == '[' {
		host, rest, closed := strings.Cut(s[1:], "]")
		if !closed || rest != "" && !isPort(rest) {
			return netip.Addr{}, "", false
		}
		s, hasPort = host, rest != ""
	}
	s, _, _ = strings.Cut(s, "%")
	ip, err := netip.ParseAddr(s)
	if err != nil {
		return netip.Addr{}, "", false
	}
	return ip.Unmap(), "", hasPort
}

// scanIPv4 reads the canonical IPv4 address that s begins with, and returns its
// length, or 0. Unlike netip.ParseAddr it stops at a port, which saves a pass,
// and allocates no error.
func scanIPv4(s string) (ip netip.Addr, n int) {
	var bits uint32
	for dots := 0; ; dots++ {
		if n >= len(s) || s[n]-'0' > 9 {
			return netip.Addr{}, 0
		}
		octet := uint32(s[n] - '0')
		n++
		// A digit after a leading 0, or a fourth, is left for the next check to reject.
		if octet != 0 && n < len(s) && s[n]-'0' <= 9 {
			octet = octet*10 + uint32(s[n]-'0')
			n++
			if n < len(s) && s[n]-'0' <= 9 {
				octet = octet*10 + uint32(s[n]-'0')
				n++
			}
		}
		if octet > 255 {
			return netip.Addr{}, 0
		}
		bits = bits<<8 | octet
		if dots == 3 {
			var b [4]byte
			binary.BigEndian.PutUint32(b[:], bits)
			return netip.AddrFrom4(b), n
		}
		if n >= len(s) || s[n] != '.' {
			return netip.Addr{}, 0
		}
		n++
	}
}

// isPort reports whether s is a colon and a port: digits or, as RFC 7239 allows,
// a name that begins with an underscore.
func isPort(s string) bool {
	if len(s) < 2 || s[0] != ':' {
		return false
	}
	for i := 1; i < len(s); i++ {
		if s[i]-'0' > 9 {
			return s[1] == '_' && request.IsToken(s[1:])
		}
	}
	return true
}

// mayBeIPv6 turns most other text away before netip allocates an error for it.
func mayBeIPv6(s string) bool {
	first := strings.IndexByte(s, ':')
	return first >= 0 && first <= len("[ffff") && strings.LastIndexByte(s, ':') > first
}

// Address returns the one key for every spelling of ip, or "" for the zero Addr.
// IPv6 clients are grouped by their first ipv6Bits, or by 56 if that is 0.
func Address(ip netip.Addr, ipv6Bits int) string {
	if !ip.IsValid() {
		return ""
	}
	var buf [maxAddressKeyLen]byte
	return string(appendAddress(buf[:0], ip, ipv6Bits))
}

func appendAddress(buf []byte, ip netip.Addr, ipv6Bits int) []byte {
	if nat64.Contains(ip) {
		// RFC 6052 forbids embedding a private address, and one that is embedded
		// anyway must not pass for an insider.
		b := ip.As16()
		if v4 := netip.AddrFrom4([4]byte(b[12:])); !IsLocal(v4) {
			ip = v4
		}
	}
	if ip.Is4() || ipv6Bits >= 128 || nat64.Contains(ip) || nat64Local.Contains(ip) {
		return ip.AppendTo(buf)
	}
	if ipv6Bits <= NetworkBits {
		return appendNetwork(buf, ip, cmp.Or(ipv6Bits, defaultIPv6Bits))
	}
	return netip.PrefixFrom(ip, ipv6Bits).Masked().AppendTo(buf)
}

// IsLocal reports whether ip is private, loopback or link-local.
func IsLocal(ip netip.Addr) bool {
	return ip.IsPrivate() || ip.IsLoopback() || ip.IsLinkLocalUnicast()
}
