package grpclimit_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weir/weir/adapters/grpclimit"
	"github.com/weir/weir/core"
)

type text = wrapperspb.StringValue

const (
	unary  = "/test.Echo/Say"
	stream = "/test.Echo/Chat"

	limitKey     = "x-ratelimit-limit"
	remainingKey = "x-ratelimit-remaining"
	pushbackKey  = "grpc-retry-pushback-ms"
)

// A rig is a real server and client on fake time. Say and Chat both echo what
// they get, unless handle returns an error.
type rig struct {
	*testing.T
	method  string // of call
	limiter *core.Limiter
	handle  func(ctx context.Context, said string) error
	dial    []grpc.DialOption
	conn    *grpc.ClientConn
}

// eachKind runs a test for unary calls and for streams.
func eachKind(t *testing.T, run func(*rig)) {
	for _, method := range []string{unary, stream} {
		t.Run(method, func(t *testing.T) { with(t, method, run) })
	}
}

func with(t *testing.T, method string, run func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		run(&rig{T: t, method: method, limiter: core.New(quiet), handle: func(context.Context, string) error { return nil }})
	})
}

var quiet = core.WithLogger(slog.New(slog.DiscardHandler))

func limiting(p *core.Policy, opts ...grpclimit.Option) []grpc.ServerOption {
	return []grpc.ServerOption{grpc.ChainUnaryInterceptor(grpclimit.Unary(p, opts...)), grpc.ChainStreamInterceptor(grpclimit.Stream(p, opts...))}
}

func (r *rig) limit(rules ...core.Rule) { r.start(limiting(r.limiter.Policy(rules...))...) }

func (r *rig) start(opts ...grpc.ServerOption) {
	server, l := grpc.NewServer(opts...), bufconn.Listen(1<<16)
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: "test.Echo", HandlerType: (*any)(nil),
		Methods: []grpc.MethodDesc{{MethodName: "Say", Handler: r.say}},
		Streams: []grpc.StreamDesc{{StreamName: "Chat", Handler: r.chat, ClientStreams: true, ServerStreams: true}},
	}, r)
	go func() { _ = server.Serve(fromProxy{l}) }()
	conn, err := grpc.NewClient("passthrough:///API.example.com:443", append(r.dial, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return l.DialContext(ctx) }))...)
	if err != nil {
		r.Fatal(err)
	}
	r.conn = conn
	r.Cleanup(func() { conn.Close(); server.Stop() })
}

func (r *rig) say(_ any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) { //nolint:revive // gRPC's order
	in := new(text)
	if err := decode(in); err != nil {
		return nil, err
	}
	handler := func(ctx context.Context, _ any) (any, error) { return in, r.handle(ctx, in.GetValue()) }
	if intercept == nil {
		return handler(ctx, in)
	}
	return intercept(ctx, in, &grpc.UnaryServerInfo{FullMethod: unary}, handler)
}

func (r *rig) chat(_ any, ss grpc.ServerStream) error {
	for in := new(text); ; {
		if err := ss.RecvMsg(in); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := r.handle(ss.Context(), in.GetValue()); err != nil {
			return err
		}
		if err := ss.SendMsg(in); err != nil {
			return err
		}
	}
}

// fromProxy has every connection come from 10.0.0.1.
type fromProxy struct{ net.Listener }

type proxied struct{ net.Conn }

func (l fromProxy) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return proxied{conn}, err
}

func (proxied) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(10, 0, 0, 1), Port: 4000} }

type result struct {
	*rig
	err             error
	header, trailer metadata.MD
}

// call takes pairs of metadata keys and values.
func (r *rig) call(said string, md ...string) result {
	return r.callIn(metadata.AppendToOutgoingContext(r.Context(), md...), said)
}

func (r *rig) callIn(ctx context.Context, said ...string) result {
	return r.callMethod(ctx, r.method, said...)
}

// callMethod takes any spelling of the rig's method.
func (r *rig) callMethod(ctx context.Context, method string, said ...string) result {
	res := result{rig: r}
	opts := []grpc.CallOption{grpc.Header(&res.header), grpc.Trailer(&res.trailer)}
	if r.method == unary {
		res.err = r.conn.Invoke(ctx, method, wrapperspb.String(said[0]), new(text), opts...)
		return res
	}
	cs, err := r.open(ctx, method, opts...)
	if res.err = err; err != nil {
		return res
	}
	for _, message := range said {
		_ = cs.SendMsg(wrapperspb.String(message)) // RecvMsg has the reason
	}
	_ = cs.CloseSend()
	for err == nil {
		err = cs.RecvMsg(new(text))
	}
	if !errors.Is(err, io.EOF) {
		res.err = err
	}
	return res
}

func (r *rig) open(ctx context.Context, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	return r.conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method, opts...)
}

// is checks the code, and pairs of keys and values: in the header of a success, and
// in the trailer of a failure. "" means absent.
func (r result) is(code codes.Code, pairs ...string) result {
	r.Helper()
	r.equal("code", status.Code(r.err), code)
	md := r.header
	if r.err != nil {
		md = r.trailer
	}
	for i := 0; i < len(pairs); i += 2 {
		r.equal(pairs[i], strings.Join(md[pairs[i]], " | "), pairs[i+1])
	}
	return r
}

func (r result) retryInfo() string {
	for _, detail := range status.Convert(r.err).Details() {
		return detail.(*errdetails.RetryInfo).GetRetryDelay().AsDuration().String()
	}
	return ""
}

func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if !reflect.DeepEqual(got, want) {
		r.Errorf("%s: got %v, want %v", what, got, want)
	}
}
