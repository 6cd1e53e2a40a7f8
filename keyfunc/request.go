package keyfunc

import (
	"net/http"
	"strings"

	"github.com/weir/weir/internal/request"
)

// A Func returns the key that a request is counted under. Requests for which it
// returns "" share one counter.
type Func func(Request) string

// A Request is an HTTP request together with what its router knows about it.
// It is valid only during the call that it is passed to.
type Request opaque

// opaque lets weir's own packages convert a Request to a request.View and back.
type opaque request.View

// A Router tells what one framework knows about a request. Each adapter has one.
type Router interface {
	// Route returns the path pattern that r is routed by, without method or
	// host, or "" if there is none. It never returns text of the client's choice.
	Route(r *http.Request) string

	// Param returns the decoded value of a path parameter.
	Param(r *http.Request, name string) string

	// Value returns what the framework's own store holds under key, or nil.
	Value(key any) any
}

// NewRequest makes a Request, for testing a key or match function. With a nil
// router, the route and parameters are r's own Pattern and PathValue.
func NewRequest(r *http.Request, router Router) Request {
	return Request(request.NewView(&request.State{HTTP: r, Router: router}))
}

func (r Request) state() *request.State { return request.View(r).State() }

// HTTP returns the request itself. In Fiber and gRPC it is a copy, made when it
// is first asked for.
func (r Request) HTTP() *http.Request { return r.state().Request() }

// Route returns the path pattern of the request's route as the router writes
// it, such as "/users/:id", or "" if no route matches.
func (r Request) Route() string {
	s := r.state()
	if !s.HasRoute {
		s.HasRoute = true
		if s.Router != nil {
			s.Route = s.Router.Route(s.HTTP)
		} else if i := strings.IndexByte(s.HTTP.Pattern, '/'); i >= 0 {
			s.Route = s.HTTP.Pattern[i:]
		}
	}
	return s.Route
}

// Param returns the decoded value of a path parameter, or "".
// Where no router has it, it comes from the pattern of a match.Route rule that
// the path has fitted.
func (r Request) Param(name string) string {
	s := r.state()
	value := routedParam(s, name)
	if value == "" && s.Paths.Pattern != nil {
		return s.Paths.Pattern.Param(s.Paths.Fitted, name)
	}
	return value
}

func routedParam(s *request.State, name string) string {
	switch {
	case s.Router != nil:
		return s.Router.Param(s.HTTP, name)
	case s.HTTP.Method == http.MethodConnect && strings.Contains(s.HTTP.URL.Path, "//"):
		return "" // ServeMux records no value for an empty segment, and PathValue then panics
	}
	return s.HTTP.PathValue(name)
}

// Value returns what earlier middleware left under key: in the framework's own
// store (c.Set) or, failing that, in the request's context.
func (r Request) Value(key any) any {
	s := r.state()
	if s.Router != nil {
		if v := s.Router.Value(key); v != nil {
			return v
		}
	}
	return request.Context(s.HTTP, s.Router).Value(key)
}
