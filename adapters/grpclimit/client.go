package grpclimit

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/weir/weir/adapters/internal/gate"
	"github.com/weir/weir/adapters/internal/pace"
	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/request"
)

// A ClientOption configures [UnaryClient] or [StreamClient].
type ClientOption func(*pace.Pacer)

// WithMaxPause sets the longest that a server can pause calls. With 0 none does.
func WithMaxPause(d time.Duration) ClientOption { return pace.WithMaxPause(d) }

// UnaryClient returns an interceptor that keeps outbound calls within p, by waiting
// as [core.Policy.Wait] does. core.ByRoute gives each target its own limit, and
// keyfunc.Header reads the outgoing metadata. gRPC's own retries are part of one call.
//
// A call that waiting cannot help, or not before its deadline, fails with the status
// that a server would give, which wraps a [*core.RefusedError].
//
// When a server says to wait, by its pushback, RetryInfo or rate-limit metadata,
// later calls with the same key wait that long, up to a minute or [WithMaxPause].
func UnaryClient(p *core.Policy, opts ...ClientOption) grpc.UnaryClientInterceptor {
	pacer := pace.New(p, opts)
	return func(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		call, err := awaitTurn(ctx, pacer, cc, method, req)
		if err != nil {
			return err
		}
		defer call.Finish(http.StatusBadGateway) // on a panic; otherwise end has been first
		var header, trailer metadata.MD
		err = invoke(call.Context(), method, req, reply, cc, append([]grpc.CallOption{grpc.Header(&header), grpc.Trailer(&trailer)}, opts...)...)
		end(call, err, header, trailer)
		return err
	}
}

// StreamClient is [UnaryClient] for opening streams. A Concurrent slot and a
// breaker's Timeout last until the stream is read to its end, or its context ends.
func StreamClient(p *core.Policy, opts ...ClientOption) grpc.StreamClientInterceptor {
	pacer := pace.New(p, opts)
	return func(ctx context.Context, desc *grpc.StreamDesc, cc *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
		call, err := awaitTurn(ctx, pacer, cc, method, nil)
		if err != nil {
			return nil, err
		}
		cs, err := open(call.Context(), desc, cc, method, opts...)
		if err != nil {
			end(call, err, nil, nil)
			return nil, err
		}
		return &clientStream{ClientStream: cs, call: call, oneReply: !desc.ServerStreams}, nil
	}
}

func awaitTurn(ctx context.Context, pacer *pace.Pacer, cc *grpc.ClientConn, method string, message any) (pace.Call, error) {
	u := &url.URL{Scheme: "https", Host: hostOf(cc.Target()), Path: rooted(method)}
	if strings.HasSuffix(u.Host, ":80") {
		u.Scheme = "http"
	}
	call, err := pacer.Wait(request.Foreign, &source{ctx: ctx, method: u.Path, message: message, url: u, outbound: true})
	if err == nil {
		return call, nil
	}
	v := gate.Verdict{Err: err}
	if refused, ok := errors.AsType[*core.RefusedError](err); ok {
		v.Decision, v.Err = refused.Decision, nil
	} else if ctx.Err() != nil {
		return call, &statusError{status.FromContextError(ctx.Err()), err}
	}
	return call, &statusError{refusal(new(gate.Settings), new(reply), &v), err}
}

// hostOf takes the resolver off a target such as "dns:///api.example.com:443".
func hostOf(target string) string {
	if _, rest, ok := strings.Cut(target, "://"); ok {
		if _, endpoint, ok := strings.Cut(rest, "/"); ok {
			return endpoint
		}
		return rest
	}
	return strings.TrimPrefix(target, "dns:")
}

type clientStream struct {
	grpc.ClientStream
	call     pace.Call
	oneReply bool
	ended    sync.Once
}

// SendMsg leaves io.EOF to RecvMsg, which then has the status.
func (s *clientStream) SendMsg(m any) error {
	err := s.ClientStream.SendMsg(m)
	if err != nil && !errors.Is(err, io.EOF) {
		s.ended.Do(func() { end(s.call, err, nil, nil) })
	}
	return err
}

func (s *clientStream) RecvMsg(m any) error {
	err := s.ClientStream.RecvMsg(m)
	if result := err; err != nil || s.oneReply {
		if errors.Is(err, io.EOF) {
			result = nil
		}
		s.ended.Do(func() {
			header, _ := s.Header() // a stream that has failed may have none
			end(s.call, result, header, s.Trailer())
		})
	}
	return err
}

func end(call pace.Call, err error, header, trailer metadata.MD) {
	call.Pause(func() time.Duration { return pauseOf(err, header, trailer) })
	call.Finish(httpStatus(err))
}

// pauseOf returns how long a server asks its caller to wait.
func pauseOf(err error, header, trailer metadata.MD) time.Duration {
	code := httpStatus(err)
	if code == http.StatusTooManyRequests || code == http.StatusServiceUnavailable {
		if ms := trailer[pushbackKey]; len(ms) == 1 {
			if n, err := strconv.ParseUint(ms[0], 10, 40); err == nil { // more bits would overflow a Duration
				return time.Duration(n) * time.Millisecond
			}
		}
		for _, detail := range status.Convert(err).Details() {
			if info, ok := detail.(*errdetails.RetryInfo); ok {
				return info.GetRetryDelay().AsDuration()
			}
		}
	}
	h := http.Header{}
	for _, md := range []metadata.MD{header, trailer} {
		for key, values := range md {
			h[http.CanonicalHeaderKey(key)] = values
		}
	}
	wait, _ := pace.Asked(code, h, time.Now())
	return wait
}
