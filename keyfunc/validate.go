package keyfunc

import (
	"fmt"

	"github.com/weir/weir/internal/ready"
)

// Validate returns the wiring mistake that f was made with, such as a proxy
// range that does not parse. A policy checks its rules' keys itself; call
// Validate on a Func that you wrap in a function of your own, since a Func with
// a mistake panics when it is called. A nil Func is valid, and so is any that
// this package did not make.
func (f Func) Validate() error { return ready.Describe(f).Err }

func described(d ready.Description, f Func) Func { return ready.Make(d, f) }

func broken(err error) Func { return ready.Broken[Request, string](err) }

func brokenf(format string, args ...any) Func { return broken(fmt.Errorf(format, args...)) }
