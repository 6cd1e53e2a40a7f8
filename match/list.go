package match

import (
	"fmt"
	"net/netip"

	"github.com/weir/weir/internal/ipset"
	"github.com/weir/weir/internal/ready"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
)

var notAnAddress = &request.Mistake{
	Problem: "the key function passed to match.Addresses returned something that is not an address, so the list does not match",
	Fix:     "pass an address function such as keyfunc.IP or keyfunc.XForwardedFor on its own, or use match.Keys",
}

// Addresses matches a request whose client is in a list of addresses, CIDR
// ranges and [keyfunc.PrivateRanges]. Client finds the address: pass the function
// that your rules use, such as [keyfunc.XForwardedFor]. An IPv6 client is looked
// up by its whole address, not by the range that it is counted under.
//
// A look-up takes at most one step for each bit of the address, however long the
// list is. An empty list matches nothing.
func Addresses(client keyfunc.Func, list ...string) Func {
	if err := ready.PartsFault("match.Addresses", client); err != nil {
		return broken(err)
	}
	if d := ready.Describe(client); d.Kind == ready.Route || d.Kind == ready.First || len(d.Parts) > 1 {
		return broken(fmt.Errorf("match.Addresses: the key function does not return a bare address; %s", notAnAddress.Fix))
	}
	var set ipset.Set
	for _, entry := range list {
		if err := set.Add(entry); err != nil {
			return broken(fmt.Errorf("match.Addresses: %w", err))
		}
	}
	return func(r keyfunc.Request) bool {
		v := request.View(r)
		key := client(keyfunc.Request(v.WithIPv6Bits(request.WholeAddress)))
		if key == "" {
			return false
		}
		ip, err := netip.ParseAddr(key)
		if err != nil {
			v.State().Mistake = notAnAddress
		}
		return set.Contains(ip)
	}
}

// Keys matches a request whose key is in the list, at a cost that does not grow
// with it. An entry is read as an override's key is, and one that can be no
// request's key is a wiring mistake. The empty key never matches, even if it is
// listed, so an unset variable cannot exempt every anonymous request.
func Keys(key keyfunc.Func, list ...string) Func {
	if err := ready.PartsFault("match.Keys", key); err != nil {
		return broken(err)
	}
	d, set := ready.Describe(key), make(map[string]bool, len(list))
	for _, entry := range list {
		k, err := d.Typed(entry)
		if err != nil {
			return broken(fmt.Errorf("match.Keys: %w", err))
		}
		set[k] = k != ""
	}
	return func(r keyfunc.Request) bool { return set[key(r)] }
}
