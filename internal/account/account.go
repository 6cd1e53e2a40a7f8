// Package account asks a program's own function about a key, and makes the answer safe to use.
package account

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/internal/rulelog"
	"github.com/weir/weir/store"
)

// Account is core.Account, which documents it.
type Account struct {
	Name   string
	Plan   string
	Limits []store.Limit
	Anchor time.Time
}

// A Source is one rule's Account function.
type Source struct {
	Func    func(ctx context.Context, key string) Account
	Settles bool
	Usual   func(plan string) []store.Limit // the limits of a key that has none of its own
	Log     *rulelog.Log

	panicked, invalid rulelog.EveryMinute
}

var errPanic = errors.New("its Account function panicked; the log says where")

// Ask returns the account of a key. Invalid limits give way to the plan's, unless those
// are unlimited. A panic is an error, since a guess would begin a period on the wrong day.
func (s *Source) Ask(ctx context.Context, key string) (a Account, err error) {
	if key == keytext.Empty {
		key = ""
	} else if keytext.IsStandIn(key) && Given(ctx) != nil {
		return *Given(ctx), nil
	}
	defer func() {
		if v := recover(); v != nil {
			if err = errPanic; s.panicked.Due() {
				s.Log.Error("weir: Account panicked", "key", shown(key), "panic", redact(fmt.Sprint(v), key), "stack", string(debug.Stack()))
			}
		}
	}()
	if a = s.Func(ctx, key); len(a.Limits) == 0 {
		return a, nil
	}
	wrong := limitset.Check(a.Limits, s.Settles)
	if wrong == nil {
		return a, nil
	}
	instead := "using the plan's"
	if a.Limits = nil; slices.ContainsFunc(s.Usual(a.Plan), limitset.IsUnlimited) {
		instead, err = "failing, since the plan is unlimited", fmt.Errorf("its Account function returned invalid limits: %w", wrong)
	}
	if s.invalid.Due() {
		s.Log.Error("weir: Account returned invalid limits; "+instead, "key", shown(key), "error", wrong)
	}
	return a, err
}

func shown(key string) string { return keytext.Shorten(keytext.Bounded(key)) }

// redact shortens a key in text, and then its parts, such as the token of "Bearer token".
func redact(text, key string) string {
	const shortestSecret = 6
	if key != "" {
		text = strings.ReplaceAll(text, key, shown(key))
	}
	for part := range strings.FieldsFuncSeq(key, func(r rune) bool { return strings.ContainsRune(` :|"\`, r) }) {
		if len(part) >= shortestSecret {
			text = strings.ReplaceAll(text, part, shown(part))
		}
	}
	return text
}

// Known holds the accounts of one request, so that a waiter who tries again does not ask again.
type Known []answer

type answer struct {
	source *Source
	Account
}

// Ask is [Source.Ask], once for each source.
func (k *Known) Ask(ctx context.Context, s *Source, key string) (*Account, error) {
	if a := k.Of(s); a != nil {
		return a, nil
	}
	a, err := s.Ask(ctx, key)
	if err != nil {
		return nil, err
	}
	*k = append(*k, answer{s, a})
	return k.Of(s), nil
}

// Name returns that of the account which s has given, or "".
func (k *Known) Name(s *Source) string {
	if a := k.Of(s); a != nil {
		return a.Name
	}
	return ""
}

// Forget readies k for another request.
func (k *Known) Forget() {
	if len(*k) > 0 {
		clear(*k)
		*k = (*k)[:0]
	}
}

// Of returns the account which s has given, or nil.
func (k *Known) Of(s *Source) *Account {
	for i := range *k {
		if (*k)[i].source == s {
			return &(*k)[i].Account
		}
	}
	return nil
}
