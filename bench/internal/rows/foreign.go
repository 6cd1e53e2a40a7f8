package rows

import (
	"context"
	"fmt"
	"net"
	"net/netip"

	"github.com/gofiber/fiber/v3"
	"github.com/gofiber/fiber/v3/middleware/limiter"
	"github.com/valyala/fasthttp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/weir/weir/adapters/fiberlimit"
	"github.com/weir/weir/adapters/grpclimit"
	"github.com/weir/weir/bench/internal/measure"
	"github.com/weir/weir/bench/internal/peers"
	"github.com/weir/weir/bench/internal/traffic"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

// foreign returns the rows of the servers that are not built on net/http.
func (b *Bench) foreign() []measure.Row {
	j, lines := b.job(memory, 1, usualClients), timeLines(true, measure.Times(2))[:1]
	policy := func(t *trial) *core.Policy {
		return t.limiter().Policy(core.By("ip", keyfunc.IP(), t.limit(usualClients)))
	}
	return []measure.Row{
		{Name: "Time added in Fiber", Lines: lines, Entrants: func() []measure.Entrant {
			return []measure.Entrant{
				b.inFiber("no limiter", measure.Bare, j, nil),
				b.inFiber("weir", measure.Weir, j, func(t *trial) fiber.Handler { return fiberlimit.New(policy(t)) }),
				b.inFiber("Fiber's own", measure.Peer, j, func(t *trial) fiber.Handler {
					return limiter.New(limiter.Config{Max: t.allowance(usualClients), Expiration: t.window})
				}),
			}
		}},
		{Name: "Time added in gRPC", Lines: lines, Entrants: func() []measure.Entrant {
			entrants := []measure.Entrant{
				b.inGRPC("no limiter", measure.Bare, j, func(*trial) grpc.UnaryServerInterceptor { return passOn }),
				b.inGRPC("weir", measure.Weir, j, func(t *trial) grpc.UnaryServerInterceptor { return grpclimit.Unary(policy(t)) }),
			}
			for _, p := range peers.Telling() {
				entrants = append(entrants, b.inGRPC(p.Name, measure.Peer, j, func(t *trial) grpc.UnaryServerInterceptor {
					return peers.Interceptor(p, t.setup(usualClients))
				}))
			}
			return entrants
		}},
	}
}

func sockets() []net.Addr {
	addrs := make([]net.Addr, usualClients)
	for i, client := range traffic.Clients(usualClients, traffic.IPv4) {
		addrs[i] = net.TCPAddrFromAddrPort(netip.MustParseAddrPort(client.RemoteAddr))
	}
	return addrs
}

func checkClass(class measure.Class, hasHeaders bool) error {
	if hasHeaders == (class == measure.Bare) {
		return fmt.Errorf("a response had rate-limit headers: %v, so the entrant is in the wrong class", hasHeaders)
	}
	return nil
}

func (b *Bench) inFiber(name string, class measure.Class, j job, middleware func(*trial) fiber.Handler) measure.Entrant {
	return b.entrant(name, class, j, func(t *trial) (measure.Sample, error) {
		app, from, conn := fiber.New(), sockets(), new(fasthttp.RequestCtx)
		if middleware != nil {
			app.Use(middleware(t))
		}
		app.Get("/api/users/:id", func(fiber.Ctx) error { return nil })
		handler := app.Handler()
		conn.Request.SetRequestURI(traffic.Path)
		sample, err := t.run(func(context.Context) measure.Call {
			return func(client int) (bool, error) {
				conn.ResetUserValues()
				conn.Response.Reset()
				conn.SetRemoteAddr(from[client])
				handler(conn)
				return conn.Response.StatusCode() == fiber.StatusOK, nil
			}
		})
		t.check(checkClass(class, len(conn.Response.Header.Peek("X-RateLimit-Remaining")) > 0))
		return sample, err
	})
}

func passOn(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	return handler(ctx, req)
}

// A transport takes a call's metadata. Merging and sending it are the server's work.
type transport struct {
	grpc.ServerTransportStream
	keys int
}

func (t *transport) SetHeader(md metadata.MD) error { t.keys = len(md); return nil }

func (b *Bench) inGRPC(name string, class measure.Class, j job, interceptor func(*trial) grpc.UnaryServerInterceptor) measure.Entrant {
	return b.entrant(name, class, j, func(t *trial) (measure.Sample, error) {
		intercept, from, caller, stream := interceptor(t), sockets(), new(peer.Peer), new(transport)
		info, handler := &grpc.UnaryServerInfo{FullMethod: "/api.Users/Get"}, func(context.Context, any) (any, error) { return nil, nil }
		sample, err := t.run(func(ctx context.Context) measure.Call {
			ctx = metadata.NewIncomingContext(peer.NewContext(ctx, caller), metadata.Pairs("user-agent", "bench"))
			ctx = grpc.NewContextWithServerTransportStream(ctx, stream)
			return func(client int) (bool, error) {
				caller.Addr = from[client]
				_, err := intercept(ctx, nil, info, handler)
				return err == nil, err
			}
		})
		t.check(checkClass(class, stream.keys == 3))
		return sample, err
	})
}
