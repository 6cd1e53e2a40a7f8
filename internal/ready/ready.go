// Package ready lets the key functions and matchers that weir makes describe
// themselves, although they are plain functions like a user's own.
//
// Make wraps each of them in the same closure. Describe knows that closure by
// its code, and asks it for the Description that it was made with. Any other
// function is the user's: it is never called, and nothing is assumed about it.
package ready

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/weir/weir/internal/request"
)

// A Kind is a family of key functions or of matchers.
type Kind uint8

// The kinds.
const (
	Opaque Kind = iota // nothing is known, as of a user's own function

	Address // the client's address
	Route   // the method and pattern, or on an outbound request the host
	Host    // an outbound request's host
	Given   // what the caller passed
	Text    // free text: a user, a header, a parameter or a value
	Join    // the keys of all Parts
	First   // the first key of Parts that is not empty

	MatchMethod // the method in Arg
	MatchPath   // the path in Arg
	MatchPrefix // the path in Arg, and those below it
	MatchRoute  // the route pattern in Arg
	MatchAll    // all of Parts
	MatchAny    // one of Parts
)

// A Description is what a function says of itself. The zero Description is that
// of a nil function or of a user's own.
type Description struct {
	Kind  Kind
	Err   error // the wiring mistake that the function was made with
	Parts []Description
	Arg   string

	ipv6Bits int // by which an Address groups clients; 0 for the default
}

// Make returns f as a function that Describe can tell about.
//
// Inlining would give each caller a closure with code of its own.
//
//go:noinline
func Make[R request.AnyView, T any](d Description, f func(R) T) func(R) T {
	return func(r R) (none T) {
		if s := request.View(r).State(); s.Describing {
			s.Description = d
			return none
		}
		return f(r)
	}
}

// Describe returns the Description that f was made with.
func Describe[R request.AnyView, T any](f func(R) T) Description {
	if !IsAmong(f, Make[R, T](Description{}, nil)) {
		return Description{}
	}
	s := request.State{Describing: true}
	f(R(request.NewView(&s)))
	return s.Description.(Description)
}

// IsAmong reports whether f has the code of one of weir's own functions.
func IsAmong[A, T any](f func(A) T, own ...func(A) T) bool {
	return slices.ContainsFunc(own, func(g func(A) T) bool { return reflect.ValueOf(f).Pointer() == reflect.ValueOf(g).Pointer() })
}

// DescribeAll returns the Description of each of fs.
func DescribeAll[F ~func(R) T, R request.AnyView, T any](fs []F) []Description {
	all := make([]Description, len(fs))
	for i, f := range fs {
		all[i] = Describe[R, T](f)
	}
	return all
}

// Broken returns a function that stands for a wiring mistake. A constructor does
// not know which rule it is for, so it returns one of these, and core reports the
// mistake under the rule's name. Given a request, it panics with err.
func Broken[R request.AnyView, T any](err error) func(R) T {
	return Make(Description{Err: err}, func(R) T { panic(err) })
}

// PartsFault returns the first mistake among the functions that were passed to
// the named constructor: there are none, or one is nil or broken.
func PartsFault[F ~func(R) T, R request.AnyView, T any](constructor string, parts ...F) error {
	if len(parts) == 0 {
		return fmt.Errorf("%s: no functions; pass at least one", constructor)
	}
	for i, f := range parts {
		if f == nil {
			return fmt.Errorf("%s: argument %d is nil; pass a function", constructor, i+1)
		}
		if err := Describe[R, T](f).Err; err != nil {
			return err
		}
	}
	return nil
}

// WithIPv6Bits describes d within keyfunc.IPv6Prefix. The innermost length holds.
func (d Description) WithIPv6Bits(bits int) Description {
	if d.ipv6Bits == 0 {
		d.ipv6Bits = bits
	}
	parts := make([]Description, len(d.Parts))
	for i, part := range d.Parts {
		parts[i] = part.WithIPv6Bits(bits)
	}
	d.Parts = parts
	return d
}
