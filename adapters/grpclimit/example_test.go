package grpclimit_test

import (
	"context"
	"fmt"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/weir/weir/adapters/grpclimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

func Example() {
	lim := core.New()
	calls := lim.Policy(core.By("calls", keyfunc.IP(), core.PerMinute(2)))
	messages := lim.Policy(core.By("messages", keyfunc.IP(), core.LeakyBucket(50, time.Second, 100)))
	server := grpc.NewServer(
		grpc.ChainUnaryInterceptor(grpclimit.Unary(calls)),
		grpc.ChainStreamInterceptor(grpclimit.Stream(calls), grpclimit.Messages(messages)),
	)
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	outbound := lim.Policy(core.ByRoute("vendor", core.PerSecond(10)))
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithChainUnaryInterceptor(grpclimit.UnaryClient(outbound)),
	)
	if err != nil {
		panic(err)
	}
	defer conn.Close()
	// The second reply says that nothing remains, so the client does not even send the third call.
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	for range 3 {
		_, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
		fmt.Println(status.Code(err))
	}
	// Output:
	// OK
	// OK
	// ResourceExhausted
}
