package keyfunc

import (
	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/ready"
)

// Host keys an outbound request by the host of its URL: in lower case, without a
// final dot, and with the port unless it is the scheme's default, as in
// "api.example.com" or "[2001:db8::1]:8443".
//
// On an inbound request the host is the client's choice, so the key is empty.
func Host() Func { return described(ready.Description{Kind: ready.Host}, host) }

func host(r Request) string {
	s := r.state()
	if !s.Outbound {
		s.Mistake = inboundHost
		return ""
	}
	if s.URL() == nil {
		return ""
	}
	return keytext.Host(s.URL())
}
