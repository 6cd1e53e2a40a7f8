package keytext_test

import (
	"math/rand/v2"
	"net/netip"
	"testing"

	"github.com/weir/weir/internal/keytext"
)

func TestNetworksAreWrittenAsByNetip(t *testing.T) {
	rng, read := rand.New(rand.NewPCG(1, 0)), 0
	for range 20_000 {
		var b [16]byte
		for i := 0; i < len(b); i += 2 { // groups of every length, and many of zero
			group := rng.Uint32N(1<<16) >> (4 * rng.IntN(5))
			b[i], b[i+1] = byte(group>>8), byte(group)
		}
		ip, bits := netip.AddrFrom16(b), 1+rng.IntN(keytext.NetworkBits)
		want := netip.PrefixFrom(ip, bits).Masked().String()
		if got := keytext.Address(ip, bits); got != want {
			t.Fatalf("%v by %d bits is %q, want %q", ip, bits, got, want)
		}
		if network := keytext.ParseNetwork(netip.AddrPortFrom(ip, 443).String()); network.IsValid() {
			if read++; keytext.Address(network, bits) != want {
				t.Fatalf("the network of %v is read as %v", ip, network)
			}
		}
	}
	if read < 5_000 {
		t.Errorf("only %d networks were read", read)
	}
}

func FuzzParseNetwork(f *testing.F) {
	for _, peer := range []string{"[2001:db8:1:2:3:4:5:6]:80", "[64:ff9b:0:0:0:0:808:808]:80", "[0:0:0:0:0:ffff:808:808]:80", "[2001:db8::1]:80", "[fe80:0:0:1::1%eth0]:80"} {
		f.Add(peer)
	}
	f.Fuzz(func(t *testing.T, peer string) {
		network := keytext.ParseNetwork(peer)
		if ip, _, _ := keytext.ParseAddress(peer); ip.IsValid() && network.IsValid() && keytext.Address(ip, 0) != keytext.Address(network, 0) {
			t.Errorf("%q has the key %q, but its network %q", peer, keytext.Address(ip, 0), keytext.Address(network, 0))
		}
	})
}
