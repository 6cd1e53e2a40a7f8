package request

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
)

// Foreign stands in for the request of a server that is not built on net/http. It
// is blank, and the Router that comes with it is a Source.
var Foreign = new(http.Request)

// A Source reads a foreign request piece by piece, so that a decision need not
// build an http.Request. Nothing that it returns points into memory that its
// server reuses, except what the application itself has stored as a Value.
type Source interface {
	Router
	Context() context.Context
	Method() string
	Host() string
	Peer() net.Addr // nil if unknown
	HasBody() bool
	Dialect() Dialect

	// URL has the path, and the host of an outbound request. It is valid as long
	// as the Source is.
	URL() *url.URL

	// Header returns the values of a header, given its canonical name.
	Header(name string) []string

	// Complete adds to r the headers, and whatever else the methods above leave out.
	Complete(r *http.Request)
}

// A Dialect is the way in which a router reads patterns and paths.
type Dialect uint8

// The dialects.
const (
	Usual        Dialect = iota
	Fiber                // with optional parameters, <constraints> and more wildcards
	FiberAnyCase         // which also ignores letter case
)

// Context returns the context of a request, which may be Foreign.
func Context(r *http.Request, router Router) context.Context {
	if r == Foreign {
		return sourceOf(router).Context()
	}
	return r.Context()
}

// IsForeign reports whether the request is read through a Source.
func (s *State) IsForeign() bool { return s.HTTP == Foreign }

// Source returns that of a foreign request.
func (s *State) Source() Source { return sourceOf(s.Router) }

// sourceOf goes by way of any. A Router that was converted from another interface has
// no hash for the runtime's cache of assertions, which can then miss on every request.
func sourceOf(router Router) Source { return any(router).(Source) }

// Method returns the request's method. Empty means GET.
func (s *State) Method() string {
	if s.IsForeign() {
		return s.Source().Method()
	}
	return s.HTTP.Method
}

// URL returns the request's URL. A foreign one has no query.
func (s *State) URL() *url.URL {
	if s.IsForeign() {
		return s.Source().URL()
	}
	return s.HTTP.URL
}

// Host returns the host that the request is addressed to.
func (s *State) Host() string {
	if s.IsForeign() {
		return s.Source().Host()
	}
	return cmp.Or(s.HTTP.Host, s.HTTP.URL.Host)
}

// Header returns the values of a header, given its canonical name.
func (s *State) Header(name string) []string {
	if s.IsForeign() {
		return s.Source().Header(name)
	}
	return s.HTTP.Header[name]
}

// FirstHeader returns the first of those values, or "".
func (s *State) FirstHeader(name string) string {
	if values := s.Header(name); len(values) > 0 {
		return values[0]
	}
	return ""
}

// HasBody reports whether the request has a body, or may have one.
func (s *State) HasBody() bool {
	if s.IsForeign() {
		return s.Source().HasBody()
	}
	return s.HTTP.ContentLength != 0
}

// RemoteAddr returns the socket's peer as net/http writes it.
func (s *State) RemoteAddr() string {
	if !s.IsForeign() {
		return s.HTTP.RemoteAddr
	}
	if peer := s.Source().Peer(); peer != nil {
		return peer.String()
	}
	return ""
}

// Dialect returns that of the request's router.
func (s *State) Dialect() Dialect {
	if s.IsForeign() {
		return s.Source().Dialect()
	}
	return Usual
}

// Request returns the request for the application's own code, or nil if there is
// none. A foreign one is built when it is first asked for.
func (s *State) Request() *http.Request {
	switch {
	case s == nil:
		return nil
	case !s.IsForeign():
		return s.HTTP
	case s.built == nil:
		source := s.Source()
		u := *source.URL()
		r := http.Request{
			Method: source.Method(), URL: &u, Host: source.Host(), RemoteAddr: s.RemoteAddr(),
			Header: http.Header{}, Body: http.NoBody,
		}
		s.built = r.WithContext(source.Context())
		source.Complete(s.built)
	}
	return s.built
}
