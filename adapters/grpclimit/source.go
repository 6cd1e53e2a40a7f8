package grpclimit

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"unsafe"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
)

// Message returns the message of a unary call, or the one that [Messages] is
// deciding, for a key or Cost function. Anywhere else it returns nil.
func Message(r keyfunc.Request) any { return r.Value(messageKey{}) }

type messageKey struct{}

// A source is a request.Source.
type source struct {
	ctx     context.Context
	method  string
	message any
	url     *url.URL // made when it is needed, or given for an outbound call

	unrouted, outbound bool
}

// streamSource gives no route to a call for grpc.UnknownServiceHandler, whose
// method is the client's choice. gRPC passes that handler no service.
func streamSource(ctx context.Context, srv any, info *grpc.StreamServerInfo) source {
	return source{ctx: ctx, method: rooted(info.FullMethod), unrouted: srv == nil && info.IsClientStream && info.IsServerStream}
}

func sourceIn(ctx context.Context) *source {
	method, ok := grpc.Method(ctx)
	return &source{ctx: ctx, method: rooted(method), unrouted: !ok}
}

// rooted allows for servers that also route a method without its first slash.
func rooted(method string) string {
	if strings.HasPrefix(method, "/") {
		return method
	}
	return "/" + method
}

// idOf returns what stands for a call in the gate, or nil.
func idOf(transport grpc.ServerTransportStream) unsafe.Pointer {
	if v := reflect.ValueOf(transport); v.Kind() == reflect.Pointer && v.Type().Elem().Size() > 0 {
		return v.UnsafePointer()
	}
	return nil
}

func (s *source) Context() context.Context         { return s.ctx }
func (*source) Method() string                     { return http.MethodPost }
func (*source) HasBody() bool                      { return true }
func (*source) Dialect() request.Dialect           { return request.Usual }
func (*source) Param(*http.Request, string) string { return "" }

func (s *source) Route(*http.Request) string {
	if s.unrouted {
		return ""
	}
	return s.method
}

func (s *source) Value(key any) any {
	if key == (messageKey{}) {
		return s.message
	}
	return nil
}

func (s *source) URL() *url.URL {
	if s.url == nil {
		s.url = &url.URL{Path: s.method}
	}
	return s.url
}

func (s *source) Host() string {
	if s.outbound {
		return s.url.Host
	}
	return strings.Join(s.Header(":authority"), ",")
}

func (s *source) Peer() net.Addr {
	if p, ok := peer.FromContext(s.ctx); ok && !s.outbound {
		return p.Addr
	}
	return nil
}

func (s *source) Header(name string) []string {
	if s.outbound {
		return s.metadata().Get(name)
	}
	return metadata.ValueFromIncomingContext(s.ctx, name)
}

func (s *source) metadata() (md metadata.MD) {
	if s.outbound {
		md, _ = metadata.FromOutgoingContext(s.ctx)
	} else {
		md, _ = metadata.FromIncomingContext(s.ctx)
	}
	return md
}

func (s *source) Complete(r *http.Request) {
	for name, values := range s.metadata() {
		if !strings.HasPrefix(name, ":") {
			r.Header[http.CanonicalHeaderKey(name)] = values
		}
	}
	r.Proto, r.ProtoMajor, r.ContentLength = "HTTP/2.0", 2, -1
	if p, ok := peer.FromContext(s.ctx); ok && !s.outbound {
		if info, ok := p.AuthInfo.(credentials.TLSInfo); ok {
			r.TLS = &info.State
		}
	}
}
