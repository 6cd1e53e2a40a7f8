package match

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/ready"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
)

// A Func reports whether a request matches.
type Func = func(keyfunc.Request) bool

// Validate returns the wiring mistake that f was made with, such as a path that
// does not begin with a slash. A policy checks its functions itself; call
// Validate on a Func that you wrap in a function of your own, since a Func with
// a mistake panics when it is called. A nil Func is valid, and so is any that
// this package did not make.
func Validate(f func(keyfunc.Request) bool) error { return ready.Describe(f).Err }

// All matches a request that every one of fs matches. Two that exclude each
// other, such as two methods, are a wiring mistake.
func All(fs ...Func) Func { return combine(ready.MatchAll, "match.All", fs) }

// Any matches a request that at least one of fs matches.
func Any(fs ...Func) Func { return combine(ready.MatchAny, "match.Any", fs) }

// combine asks each of fs in turn until one gives the deciding answer.
func combine(kind ready.Kind, constructor string, fs []Func) Func {
	if err := ready.PartsFault(constructor, fs...); err != nil {
		return broken(err)
	}
	d, deciding := ready.Description{Kind: kind, Parts: ready.DescribeAll(fs)}, kind == ready.MatchAny
	if kind == ready.MatchAll {
		if err := contradiction(d.Parts); err != nil {
			return broken(err)
		}
	}
	fs = slices.Clone(fs)
	return ready.Make(d, func(r keyfunc.Request) bool {
		for _, f := range fs {
			if f(r) == deciding {
				return deciding
			}
		}
		return !deciding
	})
}

// Not matches a request that f does not. Prefer it to a negation of your own: it
// also tells f that a match now has the opposite effect, so that a doubtful path
// is still limited.
func Not(f Func) Func {
	if err := ready.PartsFault("match.Not", f); err != nil {
		return broken(err)
	}
	return func(r keyfunc.Request) bool { return !f(keyfunc.Request(request.View(r).Negated())) }
}

// anyOf is Any over the function that one makes for each of a constructor's arguments.
func anyOf(constructor, example string, args []string, one func(string) (Func, error)) Func {
	if len(args) == 0 {
		return broken(fmt.Errorf("%s: nothing to match; pass at least one, like %q", constructor, example))
	}
	fs := make([]Func, len(args))
	for i, arg := range args {
		var err error
		if fs[i], err = one(arg); err != nil {
			return broken(fmt.Errorf("%s: %q %w; write it like %q", constructor, arg, err, example))
		}
	}
	if len(fs) == 1 {
		return fs[0]
	}
	return Any(fs...)
}

func described(kind ready.Kind, arg string, f Func) Func {
	return ready.Make(ready.Description{Kind: kind, Arg: arg}, f)
}

func broken(err error) Func { return ready.Broken[keyfunc.Request, bool](err) }

func stateOf(r keyfunc.Request) *request.State { return request.View(r).State() }

func exempting(r keyfunc.Request) bool { return request.View(r).Exempting() }
