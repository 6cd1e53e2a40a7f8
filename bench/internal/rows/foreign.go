package rows

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"reflect"

	"github.com/gofiber/fiber/v3"
	"github.com/gofiber/fiber/v3/middleware/limiter"
	"github.com/valyala/fasthttp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/emptypb"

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

// serverStream returns a blank stream of the type that gRPC's server uses, so that
// setting metadata costs what it does there. Only a real call shows that type.
func serverStream() (reflect.Value, error) {
	listener, seen := bufconn.Listen(1<<12), make(chan reflect.Type, 1)
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, ss grpc.ServerStream) error {
		seen <- reflect.TypeOf(grpc.ServerTransportStreamFromContext(ss.Context()))
		return ss.SendMsg(new(emptypb.Empty))
	}))
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	conn, err := grpc.NewClient("passthrough:///bench", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	if err != nil {
		return reflect.Value{}, err
	}
	defer conn.Close()
	if err := conn.Invoke(context.Background(), "/any/call", new(emptypb.Empty), new(emptypb.Empty)); err != nil {
		return reflect.Value{}, err
	}
	return reflect.New((<-seen).Elem()), nil
}

func (b *Bench) inGRPC(name string, class measure.Class, j job, interceptor func(*trial) grpc.UnaryServerInterceptor) measure.Entrant {
	return b.entrant(name, class, j, func(t *trial) (measure.Sample, error) {
		stream, err := serverStream()
		if err != nil {
			return nil, err
		}
		intercept, from, caller := interceptor(t), sockets(), new(peer.Peer)
		info, handler := &grpc.UnaryServerInfo{FullMethod: "/api.Users/Get"}, func(context.Context, any) (any, error) { return nil, nil }
		sample, err := t.run(func(ctx context.Context) measure.Call {
			ctx = metadata.NewIncomingContext(peer.NewContext(ctx, caller), metadata.Pairs("user-agent", "bench"))
			ctx = grpc.NewContextWithServerTransportStream(ctx, stream.Interface().(grpc.ServerTransportStream))
			return func(client int) (bool, error) {
				stream.Elem().SetZero()
				caller.Addr = from[client]
				_, err := intercept(ctx, nil, info, handler)
				return err == nil, err
			}
		})
		t.check(checkClass(class, stream.Elem().FieldByName("header").Len() == 3))
		return sample, err
	})
}
