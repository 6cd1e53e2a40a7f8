package keyfunc

import (
	"math/rand/v2"
	"net/netip"
	"sync/atomic"

	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/request"
)

var (
	proxyIgnored = &request.Mistake{
		Problem: "a local peer sent a forwarding header, which is ignored: if the peer is a proxy, all its clients share one key",
		Fix:     "use keyfunc.XForwardedFor, XRealIP or Forwarded with the proxy's address",
	}
	proxyUntrusted = &request.Mistake{
		Problem: "a local peer that is not trusted sent a forwarding header, which is ignored: if the peer is a proxy, all its clients share one key",
		Fix:     "add the proxy's address or range, or keyfunc.UnixSocket, to the key function's trusted proxies",
	}
	wrongHeader = &request.Mistake{
		Problem: "a trusted proxy sent a forwarding header, but not the one that the key function reads, so all its clients share one key",
		Fix:     "use the key function for the header that the proxy sets, or make the proxy set this one",
	}
	noClient = &request.Mistake{
		Problem: "a trusted proxy's forwarding header has no address where the client's should be, so the request is counted under a proxy's address",
		Fix:     "make every proxy append its peer's IP address, and check the count if you use keyfunc.Hops",
	}
	peerRewritten = &request.Mistake{
		Problem: "RemoteAddr has no port, so middleware such as Chi's RealIP has rewritten it from headers that a client can forge",
		Fix:     "remove that middleware or put it after the limiter, and use keyfunc.XForwardedFor with your proxies' addresses",
	}
	unreadableUser = &request.Mistake{
		Problem: "the user value is of a type that keyfunc.User cannot read, so the key is empty",
		Fix:     "store a string, an integer, a fmt.Stringer or JWT claims, or use keyfunc.Value",
	}
	wrongValueType = &request.Mistake{
		Problem: "the value is not of the type that the function passed to keyfunc.Value takes, so the key is empty",
		Fix:     "make the function take the type that is stored; a pointer and what it points to are different types",
	}
	hiddenRoute = &request.Mistake{
		Problem: "the limiter cannot see the router, so keyfunc.Route gives all routes one key",
		Fix:     request.ShowRouter,
	}
	hiddenParam = &request.Mistake{
		Problem: "the limiter cannot see the router, so keyfunc.Param finds no parameter",
		Fix:     request.ShowRouter,
	}
	inboundHost = &request.Mistake{
		Problem: "keyfunc.Host was used on an inbound request, whose host is the client's choice, so the key is empty",
		Fix:     "keep it for outbound rules; for tenants, check the host in middleware and use keyfunc.User or keyfunc.Value",
	}
)

const (
	watchedInFull = 1000
	watchedOneIn  = 64
)

// A headerWatch reports a forwarding header that is being ignored. Looking for
// one costs more than making the key, so once many requests have come without
// one, it looks only at a sample.
type headerWatch struct {
	mistake *request.Mistake
	quiet   atomic.Int32
}

// due reports whether to look at this request.
func (w *headerWatch) due(r Request) bool {
	s := r.state()
	return (len(s.HTTP.Header) > 0 || s.IsForeign()) &&
		(w.quiet.Load() < watchedInFull || rand.Uint32()%watchedOneIn == 0)
}

// checkPeer checks a request whose peer may well be a proxy. Anybody on the
// internet can send the header, and that is no mistake of the operator's.
func (w *headerWatch) checkPeer(r Request, peer netip.Addr) {
	if (keytext.IsLocal(peer) || !peer.IsValid()) && w.due(r) {
		w.check(r)
	}
}

// check needs a request that is due.
func (w *headerWatch) check(r Request) {
	s := r.state()
	if s.Header(xForwardedFor) == nil && s.Header(xRealIP) == nil && s.Header(forwarded) == nil {
		if w.quiet.Load() < watchedInFull {
			w.quiet.Add(1)
		}
	} else if s.Mistake != peerRewritten { // which is the cause, and the graver
		s.Mistake = w.mistake
	}
}
