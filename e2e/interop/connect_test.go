package interop

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

func limitConnect(policy *core.Policy) func(http.Handler) http.Handler {
	writer := connect.NewErrorWriter()
	codeFor := map[int]connect.Code{429: connect.CodeResourceExhausted, 503: connect.CodeUnavailable, 500: connect.CodeInternal}
	limit := httplimit.New(policy, httplimit.WithRefusalHandler(func(w http.ResponseWriter, r *http.Request, status int, _ core.Decision) {
		_ = writer.Write(w, r, connect.NewError(codeFor[status], errors.New(http.StatusText(status))))
	}))
	return limit
}

type empty = emptypb.Empty

const (
	unaryProcedure  = "/test.Service/Unary"
	streamProcedure = "/test.Service/Stream"
)

// connectServer allows each X-Api-Key one call of each procedure.
func connectServer(t *testing.T) *httptest.Server {
	service := http.NewServeMux()
	service.Handle(unaryProcedure, connect.NewUnaryHandler(unaryProcedure, func(context.Context, *connect.Request[empty]) (*connect.Response[empty], error) {
		return connect.NewResponse(new(empty)), nil
	}))
	service.Handle(streamProcedure, connect.NewServerStreamHandler(streamProcedure, func(_ context.Context, _ *connect.Request[empty], s *connect.ServerStream[empty]) error {
		return s.Send(new(empty))
	}))
	mux := http.NewServeMux()
	mux.Handle("/test.Service/", http.HandlerFunc(service.ServeHTTP)) // as generated code mounts a service
	key := keyfunc.Header("X-Api-Key")
	server := httptest.NewUnstartedServer(limitConnect(core.New().Policy(
		core.By("unary", key, core.PerHour(1)).When(match.Path(unaryProcedure)),
		core.By("stream", key, core.PerHour(1), core.Concurrent(1)).When(match.Route(streamProcedure)),
	))(mux))
	server.Config.Protocols = cleartext()
	server.Start()
	t.Cleanup(server.Close)
	return server
}

func cleartext() *http.Protocols {
	protocols := new(http.Protocols)
	protocols.SetUnencryptedHTTP2(true)
	return protocols
}

func TestEachOfConnectsProtocolsSeesResourceExhausted(t *testing.T) {
	server, transport := connectServer(t), &http.Transport{Protocols: cleartext()}
	defer transport.CloseIdleConnections()
	for name, protocol := range map[string]connect.ClientOption{
		"Connect": connect.WithClientOptions(), "Connect in JSON": connect.WithProtoJSON(), "gRPC": connect.WithGRPC(), "gRPC-Web": connect.WithGRPCWeb(),
	} {
		for _, procedure := range []string{unaryProcedure, streamProcedure} {
			client := connect.NewClient[empty, empty](&http.Client{Transport: transport}, server.URL+procedure, protocol)
			call := func() error {
				req := connect.NewRequest(new(empty))
				if req.Header().Set("X-Api-Key", name); procedure == unaryProcedure {
					_, err := client.CallUnary(t.Context(), req)
					return err
				}
				stream, err := client.CallServerStream(t.Context(), req)
				if err != nil {
					return err
				}
				defer stream.Close()
				for stream.Receive() {
					stream.Msg()
				}
				return stream.Err()
			}
			first, second := call(), call()
			if refusal, ok := errors.AsType[*connect.Error](second); first != nil || !ok || refusal.Code() != connect.CodeResourceExhausted {
				t.Errorf("%s, %s: got %v and then %v", name, procedure, first, second)
			} else if refusal.Meta().Get("Retry-After") == "" {
				t.Errorf("%s, %s: no Retry-After in %v", name, procedure, refusal.Meta())
			}
		}
	}
}

func TestGRPCsOwnClientSeesResourceExhaustedFromConnect(t *testing.T) {
	conn := dialGRPC(t, connectServer(t).Listener.Addr().String())
	for _, want := range []codes.Code{codes.OK, codes.ResourceExhausted} {
		if err := conn.Invoke(t.Context(), unaryProcedure, new(empty), new(empty), grpc.WaitForReady(true)); status.Code(err) != want {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
