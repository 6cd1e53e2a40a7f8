// Package limitfile sets how much a limiter's rules allow from a YAML or JSON
// file, and keeps them in step with it. Code declares the rules; what the file
// leaves out is as the code says.
//
//	rules:
//	  ip:
//	    limits: [20/s, 300/min]
//	  api:
//	    plans:
//	      free: [60/min]
//	      pro: [6000/min]
//	    keys:
//	      acme: [unlimited]
//	    ban: 10min
//	    dry_run: true
//
// Limits are written as for [core.ParseLimit]. Make the limiter's policies
// first: a rule that it does not have is an error. A file may have up to 1 MiB.
package limitfile

import (
	"errors"
	"fmt"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/keytext"
)

// maxSize is the size in bytes of the largest file, with each alias counted as
// the text that it stands for.
const maxSize = 1 << 20

// An Error says what is wrong with a file. It never shows a key whole, unless
// that is an address.
type Error struct {
	File string // the path, or a URL's scheme and host
	Line int    // from 1; 0 if the file could not be read
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("weir: %s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("weir: %s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Load applies the file at path to lim in place of any earlier file, whole or
// not at all. Usage is kept. The error is an [*Error].
func Load(lim *core.Limiter, path string) error {
	return readFile(path).apply(path, func(doc *document) error { return lim.Configure(doc.config) })
}

// Check returns the error that [Load] would, and changes nothing.
func Check(lim *core.Limiter, path string) error {
	return readFile(path).apply(path, func(doc *document) error { return lim.CheckConfig(doc.config) })
}

// apply decodes v and hands it to configure.
func (v version) apply(name string, configure func(*document) error) error {
	if v.err != nil {
		return &Error{File: name, Err: v.err}
	}
	doc, fault := decode(v.data)
	if fault != nil {
		fault.File = name
		return fault
	}
	err := configure(doc)
	if wrong, ok := errors.AsType[*core.ConfigError](err); ok {
		line := doc.lineOf(wrong)
		if errors.Is(wrong, core.ErrUnknownRule) && looksRandom(wrong.Rule) {
			wrong.Rule = keytext.Shorten(wrong.Rule) // a key where a rule's name belongs
		}
		// A ConfigError holds the whole key, so only its text and cause go on.
		return &Error{name, line, described{wrong.Error(), wrong.Err}}
	}
	return err
}

// A described is an error with a text that is safe to show.
type described struct {
	text  string
	cause error
}

func (d described) Error() string { return d.text }
func (d described) Unwrap() error { return d.cause }

func errorAt(line int, format string, args ...any) *Error {
	return &Error{Line: line, Err: fmt.Errorf(format, args...)}
}
