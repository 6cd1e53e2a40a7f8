package keytext

import (
	"cmp"
	"net/netip"
	"strings"
)

// ParseRange reads a range, or an address as the range that holds only it. For
// other text the result is not valid.
func ParseRange(text string) netip.Prefix {
	address, _, hasBits := strings.Cut(text, "/")
	ip, _, _ := ParseAddress(address)
	if !hasBits || !ip.IsValid() {
		return netip.PrefixFrom(ip, ip.BitLen())
	}
	p, _ := netip.ParsePrefix(text)
	if p.Addr().Is4In6() {
		return netip.PrefixFrom(ip, p.Bits()-96)
	}
	return p
}

// TypedAddress returns the key of an address in any spelling, or of a range that
// lies within one key. It allocates nothing if text already is the key.
func TypedAddress(text string, ipv6Bits int) (key string, ok bool) {
	text = strings.TrimSpace(text)
	if _, n := scanIPv4(text); n > 0 && n == len(text) {
		return text, true
	}
	var buf [maxAddressKeyLen]byte
	var spelled []byte
	switch p, group := ParseRange(text), cmp.Or(ipv6Bits, defaultIPv6Bits); {
	case p.IsSingleIP():
		spelled = appendAddress(buf[:0], p.Addr(), group)
	case p.Addr().Is6() && p.Bits() >= group && !nat64Local.Contains(p.Addr()) && (p.Bits() < nat64.Bits() || !nat64.Contains(p.Addr())):
		spelled = netip.PrefixFrom(p.Addr(), group).Masked().AppendTo(buf[:0])
	default:
		return "", false
	}
	if string(spelled) == text {
		return text, true
	}
	return string(spelled), true
}

// ResemblesAddress reports whether text is an address, a range, or a slip of the
// hand away from an IPv4 one, as 127.0.0.256 and 10.0.0.* are.
func ResemblesAddress(text string) bool {
	text = strings.TrimSpace(text)
	return ParseRange(text).IsValid() || strings.Count(text, ".") >= 2 && strings.Trim(text, "0123456789./*") == ""
}
