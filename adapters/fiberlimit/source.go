package fiberlimit

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/gofiber/fiber/v3"
	"github.com/valyala/fasthttp"

	"github.com/weir/weir/internal/request"
)

// A source is a request.Source. It copies each text that it returns, since Fiber
// reuses its buffers.
type source struct {
	c    fiber.Ctx // nil once it is detached
	fast *fasthttp.RequestCtx
	app  *fiber.App
	ctx  context.Context
	kept *kept // made when a rule first needs a part of it
}

// kept is what has been copied from the context.
type kept struct {
	method string
	url    url.URL
	route  *route // nil until the parameters are needed
}

var sources = sync.Pool{New: func() any { return new(source) }}

func newSource(c fiber.Ctx) *source {
	s := sources.Get().(*source)
	s.c, s.fast, s.app, s.ctx = c, c.RequestCtx(), c.App(), c.Context()
	return s
}

func (s *source) release() {
	*s = source{}
	sources.Put(s)
}

// detach copies all but the body, for a ticket that ends after Fiber has taken its context back.
func (s *source) detach() {
	s.URL()
	s.routed()
	s.kept.method = s.Method()
	own := new(fasthttp.RequestCtx)
	s.fast.Request.Header.CopyTo(&own.Request.Header)
	own.SetRemoteAddr(s.Peer())
	s.fast.VisitUserValuesAll(func(key, value any) {
		if text, ok := value.(string); ok {
			value = strings.Clone(text)
		}
		if _, ours := value.(*ending); !ours { // which must not keep itself from being collected
			own.SetUserValue(key, value)
		}
	})
	s.c, s.fast = nil, own
}

func (s *source) keep() *kept {
	if s.kept == nil {
		s.kept = new(kept)
	}
	return s.kept
}

func (s *source) Context() context.Context { return s.ctx }
func (s *source) Host() string             { return string(s.fast.Host()) }
func (s *source) Peer() net.Addr           { return s.fast.RemoteAddr() }
func (s *source) Value(key any) any        { return s.fast.UserValue(key) }
func (s *source) HasBody() bool            { return s.contentLength() != 0 }

// Method returns one of the application's constants.
func (s *source) Method() string {
	if s.c == nil {
		return s.kept.method
	}
	return s.c.Method()
}

func (s *source) Dialect() request.Dialect {
	if s.app.Config().CaseSensitive {
		return request.Fiber
	}
	return request.FiberAnyCase
}

func (s *source) Route(*http.Request) string {
	if s.kept != nil && s.kept.route != nil {
		return s.kept.route.pattern
	}
	return routesOf(s.app).find(s.c, false).pattern
}

func (s *source) Param(_ *http.Request, name string) string {
	return s.routed().param(name, s.Dialect() == request.FiberAnyCase)
}

func (s *source) routed() *route {
	k := s.keep()
	if k.route == nil {
		k.route = new(routesOf(s.app).find(s.c, true))
	}
	return k.route
}

func (s *source) URL() *url.URL {
	u := &s.keep().url
	if u.Path == "" && s.c != nil {
		routed := strings.Clone(s.c.Path())
		if u.Path = decode(s.app, routed); u.Path != routed {
			u.RawPath = routed
		}
	}
	return u
}

func (s *source) Header(name string) (values []string) {
	h := &s.fast.Request.Header
	if !s.app.Config().DisableHeaderNormalizing {
		for _, value := range h.PeekAll(name) {
			values = append(values, string(value))
		}
		return values
	}
	for written, value := range h.All() {
		if strings.EqualFold(asString(written), name) {
			values = append(values, string(value))
		}
	}
	return values
}

// contentLength is net/http's. For fasthttp, -2 is a request that states none.
func (s *source) contentLength() int64 {
	if n := s.fast.Request.Header.ContentLength(); n >= -1 {
		return int64(n)
	}
	return 0
}

// Complete leaves out a body that is streamed, which only the handler may read.
func (s *source) Complete(r *http.Request) {
	req := &s.fast.Request
	for name, value := range req.Header.All() {
		r.Header.Add(string(name), string(value))
	}
	r.Header.Del(fiber.HeaderHost)
	r.Proto, r.RequestURI = string(req.Header.Protocol()), string(req.Header.RequestURI())
	r.ProtoMajor, r.ProtoMinor, _ = http.ParseHTTPVersion(r.Proto)
	r.URL.RawQuery, r.ContentLength, r.TLS = string(req.URI().QueryString()), s.contentLength(), s.fast.TLSConnectionState()
	if s.HasBody() && !req.IsBodyStream() {
		r.Body = io.NopCloser(bytes.NewReader(bytes.Clone(req.Body())))
	}
}
