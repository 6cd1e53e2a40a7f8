//go:build !race

package grpclimit_test

import (
	"context"
	"net"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/weir/weir/adapters/grpclimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

// A blankTransport allocates nothing itself.
type blankTransport struct {
	grpc.ServerTransportStream
	keys int
}

func (t *blankTransport) SetHeader(md metadata.MD) error { t.keys = len(md); return nil }

// An http.Request would take six or more on top.
func TestAllocOfUnary(t *testing.T) {
	transport, plenty := new(blankTransport), core.PerMinute(1_000_000)
	ctx := peer.NewContext(t.Context(), &peer.Peer{Addr: &net.TCPAddr{IP: net.IPv4(203, 0, 113, 7), Port: 4000}})
	ctx = grpc.NewContextWithServerTransportStream(metadata.NewIncomingContext(ctx, metadata.Pairs("x-key", "secret")), transport)
	info, handler := &grpc.UnaryServerInfo{FullMethod: unary}, func(context.Context, any) (any, error) { return nil, nil }
	for name, c := range map[string]struct {
		rule core.Rule
		want float64
	}{
		"by address":   {byIP(plenty), 3},
		"by method":    {core.ByRoute("route", plenty), 4},
		"by metadata":  {core.By("key", keyfunc.Header("X-Key"), plenty), 5},
		"for a method": {core.Global("say", plenty).When(match.Route(unary)), 4},
	} {
		intercept := grpclimit.Unary(core.New().Policy(c.rule))
		transport.keys = 0
		if got := testing.AllocsPerRun(200, func() { _, _ = intercept(ctx, nil, info, handler) }); got > c.want || transport.keys != 3 {
			t.Errorf("%s: %v allocations for %d keys, want at most %v for 3", name, got, transport.keys, c.want)
		}
	}
}
