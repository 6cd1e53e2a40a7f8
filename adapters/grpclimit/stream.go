package grpclimit

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/weir/weir/adapters/internal/gate"
	"github.com/weir/weir/core"
)

// Stream returns an interceptor that applies p when a stream opens. The stream
// holds its Concurrent slots until its handler returns. It panics if p is nil.
func Stream(p *core.Policy, opts ...Option) grpc.StreamServerInterceptor {
	g := gate.New(p, opts)
	return func(srv any, ss grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		var v gate.Verdict
		defer v.End()
		ctx := ss.Context()
		s := &stream{ServerStream: ss, call: call{source: streamSource(ctx, srv, info)}}
		g.AdmitForeign(idOf(grpc.ServerTransportStreamFromContext(ctx)), &s.reply, &s.source, &v)
		err := run(ctx, g, &v, func(ctx context.Context) error {
			s.ctx = ctx
			return handler(srv, s)
		})
		if err == nil {
			s.announce()
		}
		if md := s.reply.metadata(); md != nil && (err != nil || s.tooLate) {
			ss.SetTrailer(md)
		}
		return err
	}
}

// A stream adds the metadata to its header at the last moment.
type stream struct {
	grpc.ServerStream
	call
	ctx       context.Context
	announced sync.Once
	tooLate   bool // the handler has sent the header by another way
}

func (s *stream) announce() {
	s.announced.Do(func() {
		if md := s.reply.metadata(); md != nil {
			s.tooLate = s.SetHeader(md) != nil
		}
	})
}

func (s *stream) Context() context.Context { return s.ctx }

func (s *stream) SendHeader(md metadata.MD) error {
	s.announce()
	return s.ServerStream.SendHeader(md)
}

func (s *stream) SendMsg(m any) error {
	s.announce()
	return s.ServerStream.SendMsg(m)
}

// Messages returns an interceptor that applies p to each message that a stream
// receives. For one that is over the limit, Recv returns the refusal. Under a
// LeakyBucket it waits for the message's turn instead, which slows the sender down.
// It sends no rate-limit metadata, and panics if p is nil.
func Messages(p *core.Policy, opts ...Option) grpc.StreamServerInterceptor {
	g := gate.New(p, opts)
	return func(srv any, ss grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		err := handler(srv, &meteredStream{ss, g, streamSource(ss.Context(), srv, info)})
		if refusal, ok := errors.AsType[*messageError](err); ok && refusal.pushback != "" {
			ss.SetTrailer(metadata.Pairs(pushbackKey, refusal.pushback))
		}
		return err
	}
}

type meteredStream struct {
	grpc.ServerStream
	gate   *config
	source source
}

func (s *meteredStream) RecvMsg(m any) error {
	if err := s.ServerStream.RecvMsg(m); err != nil {
		return err
	}
	var v gate.Verdict
	defer v.End()
	c := &call{source: s.source}
	c.source.message = m
	if s.gate.AdmitForeign(nil, &c.reply, &c.source, &v); !v.Decision.Allowed {
		err := refuse(c.source.ctx, s.gate, &c.reply, &v)
		return &messageError{statusError{status.Convert(err), err}, c.reply.Get(pushbackKey)}
	}
	v.Ticket.Finish(http.StatusOK)
	return nil
}

// A messageError is the refusal of a message. If the handler returns it, it ends the stream.
type messageError struct {
	statusError
	pushback string
}
