package keyfunc

import (
	"math/rand/v2"
	"net/netip"
	"testing"
)

func TestPeersThatShareASlotKeepTheirOwnText(t *testing.T) {
	rng, texts := rand.New(rand.NewPCG(1, 2)), map[[4]byte]string{{255, 255, 255, 255}: ipv4Text([4]byte{255, 255, 255, 255})}
	for range 3 * len(recentPeers) {
		ip := [4]byte{10, byte(rng.Uint32()), byte(rng.Uint32()), byte(rng.Uint32())}
		texts[ip] = ipv4Text(ip)
	}
	for ip, text := range texts {
		if want := netip.AddrFrom4(ip).String(); text != want || ipv4Text(ip) != want {
			t.Fatalf("got %s and %s, want %s", text, ipv4Text(ip), want)
		}
	}
}
