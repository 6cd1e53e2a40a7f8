// A gRPC server that allows each client address 100 calls a minute.
package main

import (
	"cmp"
	"log"
	"net"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/weir/weir/adapters/grpclimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

func main() {
	policy := core.New().Policy(core.By("ip", keyfunc.IP(), core.PerMinute(100)))
	server := grpc.NewServer(
		grpc.ChainUnaryInterceptor(grpclimit.Unary(policy)),
		grpc.ChainStreamInterceptor(grpclimit.Stream(policy)),
	)
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())

	listener, err := net.Listen("tcp", cmp.Or(os.Getenv("ADDR"), "127.0.0.1:8080"))
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(server.Serve(listener))
}
