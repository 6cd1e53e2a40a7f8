// Package request holds what package core and the key and match functions
// share about one request, behind the public keyfunc.Request.
package request

import "net/http"

// A Router is keyfunc.Router, which documents it.
type Router interface {
	Route(r *http.Request) string
	Param(r *http.Request, name string) string
	Value(key any) any
}

// State lives as long as one decision, and is used by one goroutine.
type State struct {
	HTTP   *http.Request // may be Foreign, so read it through the methods
	Router Router        // nil: the request's own Pattern and PathValue

	Given     string // the key that the caller passed
	GivenRead bool   // a key function has asked for it
	Outbound  bool   // the request is one that this program sends

	// Caches, so that a hundred rules cost one look-up.
	Route    string
	HasRoute bool
	Paths    Paths
	built    *http.Request // from a Source

	// Mistake is set by a key or match function that sees one. Core logs it
	// once per rule, and clears it.
	Mistake *Mistake

	// Describing asks a ready function to set Description and do nothing else.
	// Only package ready uses these.
	Describing  bool
	Description any
}

// Reset makes s zero. It spares the texts that were never set, since writing a
// pointer is slow while the collector runs.
func (s *State) Reset() {
	if s.HasRoute || s.Paths.Clean != "" || s.Given != "" || s.Mistake != nil || s.built != nil {
		*s = State{}
	}
	s.HTTP, s.Router, s.GivenRead, s.Outbound = nil, nil, false, false
}

// A Mistake is a fault in the wiring that shows only when a request comes.
// Each kind is one package-level value, and is logged once per rule.
type Mistake struct {
	Problem, Fix string
}

// A View is a State as one function sees it, and the underlying type of
// keyfunc.Request. A function that wraps another passes it a changed copy.
type View viewFields

type viewFields = struct {
	state     *State
	ipv6Bits  uint8
	exempting bool
}

// AnyView is View or keyfunc.Request, for packages that keyfunc imports.
type AnyView interface{ ~viewFields }

// WholeAddress is the IPv6Bits with which a list asks for the client's address
// rather than its range. Unlike 128, it holds against keyfunc.IPv6Prefix.
const WholeAddress = 255

// NewView returns the plain view of s.
func NewView(s *State) View { return View{state: s} }

// State returns what v is a view of.
func (v View) State() *State { return v.state }

// IPv6Bits returns the prefix length by which IPv6 clients are grouped, or 0
// for the default.
func (v View) IPv6Bits() int { return int(v.ipv6Bits) }

// WithIPv6Bits returns v with IPv6Bits set.
func (v View) WithIPv6Bits(bits uint8) View {
	v.ipv6Bits = bits
	return v
}

// Exempting reports whether a match frees the request from a limit. A path that
// routers could read in several ways must then match in all of them; otherwise
// one is enough. Either way, doubt ends in the request being limited.
func (v View) Exempting() bool { return v.exempting }

// Negated returns v with Exempting reversed.
func (v View) Negated() View {
	v.exempting = !v.exempting
	return v
}
