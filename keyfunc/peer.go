package keyfunc

import (
	"encoding/binary"
	"net"
	"net/netip"
	"sync/atomic"
	"unsafe"

	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/request"
)

// foreignPeer is peer for a server that gives a net.Addr, and no text.
func foreignPeer(s *request.State) (ip netip.Addr, text string) {
	tcp, _ := s.Source().Peer().(*net.TCPAddr)
	if tcp == nil {
		ip, text, _ = keytext.ParseAddress(s.RemoteAddr())
		return ip, text
	}
	if ip, _ = netip.AddrFromSlice(tcp.IP); ip.Is4() || ip.Is4In6() {
		return ip.Unmap(), ipv4Text([4]byte(tcp.IP[len(tcp.IP)-4:]))
	}
	return ip, ""
}

// recentPeers spares a connection's later requests the writing of its address, which
// is a tenth of their time. An entry never changes, so its text can be shared.
var recentPeers [1 << recentPeerBits]atomic.Pointer[peerText]

const recentPeerBits = 14

type peerText struct {
	ip   [4]byte
	size uint8
	text [len("255.255.255.255")]byte
}

func ipv4Text(ip [4]byte) string {
	slot := &recentPeers[uint64(binary.BigEndian.Uint32(ip[:]))*0x9e3779b97f4a7c15>>(64-recentPeerBits)]
	e := slot.Load()
	if e == nil || e.ip != ip {
		e = &peerText{ip: ip}
		e.size = uint8(len(netip.AddrFrom4(ip).AppendTo(e.text[:0])))
		slot.Store(e)
	}
	return unsafe.String(&e.text[0], e.size)
}
