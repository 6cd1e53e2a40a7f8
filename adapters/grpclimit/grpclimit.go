// Package grpclimit limits gRPC servers, and with [UnaryClient] and [StreamClient]
// outbound calls. It is a module of its own.
//
//	server := grpc.NewServer(
//		grpc.ChainUnaryInterceptor(grpclimit.Unary(policy)),
//		grpc.ChainStreamInterceptor(grpclimit.Stream(policy)),
//	)
//
// To rules a call is a POST whose route and path are the full method, and whose
// headers are its metadata. keyfunc.User reads the context.
//
// The rate-limit metadata comes in the header of a call that succeeds, and in the
// trailer of one that fails: gRPC retries no call that has had a header.
package grpclimit

import (
	"context"
	"net/http"
	"time"

	"google.golang.org/grpc"

	"github.com/weir/weir/adapters/internal/gate"
	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/request"
)

// Unary returns an interceptor that applies p to each call. It panics if p is nil.
func Unary(p *core.Policy, opts ...Option) grpc.UnaryServerInterceptor {
	g := gate.New(p, opts)
	return func(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (resp any, err error) {
		var v gate.Verdict
		defer v.End()
		transport := grpc.ServerTransportStreamFromContext(ctx)
		c := &call{source: source{ctx: ctx, method: info.FullMethod, message: req}}
		if g.AdmitForeign(idOf(transport), &c.reply, &c.source, &v) {
			resp, err = handler(ctx, req)
		} else {
			err = run(ctx, g, &v, func(ctx context.Context) (err error) {
				resp, err = handler(ctx, req)
				return err
			})
		}
		if transport != nil && (err != nil || c.reply.setHeader(transport) != nil) {
			_ = grpc.SetTrailer(ctx, c.reply.metadata()) // it fails only if the call is over
		}
		return resp, err
	}
}

// A call is a request and its reply, in one allocation. Where interceptors are
// stacked, all write to the reply of the outermost, so each name gets one value.
type call struct {
	source source
	reply  reply
}

// run refuses a call, or serves one whose end matters or that keeps its decision.
func run(ctx context.Context, g *config, v *gate.Verdict, handler func(context.Context) error) (err error) {
	r := v.Header().(*reply)
	if !v.Decision.Allowed {
		return refuse(ctx, g, r, v)
	}
	work := gate.Work{
		Serve: func() (int, error) {
			err = handler(g.Context(ctx, v))
			switch status := httpStatus(err); {
			case err != nil && v.Ticket.TimedOut():
				return 0, err
			case status >= http.StatusInternalServerError && hasEnded(ctx):
				// A client picks its own deadline, which must not open a breaker or earn a refund.
				return statusClientLeft, nil
			default:
				return status, nil
			}
		},
		Refuse: func(v *gate.Verdict) { err = refuse(ctx, g, r, v) },
	}
	work.Run(v.Ticket)
	return err
}

// hasEnded does not wait for the context's timer, which a call further on can beat.
func hasEnded(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && time.Until(deadline) <= 0
}

// Check applies p inside a handler, with what only the handler knows. An error is
// the refusal, which the handler must return. Otherwise end the ticket as
// [core.Policy.Acquire] says.
func Check(ctx context.Context, p *core.Policy, call core.Call, opts ...Option) (t *core.Ticket, err error) {
	g, own := gate.New(p, opts), new(reply)
	id := idOf(grpc.ServerTransportStreamFromContext(ctx))
	r := gate.HeaderAround(id, own).(*reply)
	v := g.CheckForeign(id, r, sourceIn(ctx), call)
	send := grpc.SetHeader
	if !v.Decision.Allowed {
		err, send = refuse(ctx, g, r, &v), grpc.SetTrailer
	}
	_ = send(ctx, own.metadata()) // the call goes on without it if the header has been sent
	return v.Ticket, err
}

// Usage is [core.Policy.Usage] for the client of a handler's context.
func Usage(ctx context.Context, p *core.Policy, call core.Call) ([]core.Standing, error) {
	return gate.Usage(p, request.Foreign, sourceIn(ctx), call)
}
