package core

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/internal/ready"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

// A Rule gives limits to each key. Only Name and Limits are needed.
type Rule struct {
	// Name is unique in a Limiter, and the same on every instance of a fleet.
	Name string

	// Key says who is counted. If nil, there is one counter for everybody.
	Key keyfunc.Func

	// Limits all apply together. There may be up to 16.
	Limits []Limit

	// Match says which requests the rule is for. If nil, it is for all.
	Match func(keyfunc.Request) bool

	// Plans holds other limits for other kinds of customer, and Plan picks from
	// it. Any name that is not in Plans gets Limits.
	Plans map[string][]Limit
	Plan  func(keyfunc.Request) string

	// LimitsFor gives one customer limits of their own, as from a database. If
	// the result is empty or invalid, the plan's limits apply. It runs on every
	// request, so it should answer from a cache.
	LimitsFor func(keyfunc.Request) []Limit

	// Account tells middleware, direct calls and look-ups alike about a key, which is as Key gives it,
	// however long. It runs once for each request, so it should answer from a cache. If it
	// panics, the call fails. LimitsFor, Plan and Call.Plan come before its Limits and Plan.
	Account func(ctx context.Context, key string) Account

	// Cost is charged before the handler runs. If nil, it is 1.
	Cost func(keyfunc.Request) int

	// Settle returns the final cost, after the handler has run. See
	// [OnlyStatuses], [RefundServerErrors] and [Reported].
	Settle func(Outcome) int

	// Ban is how long a key that exceeds the rule is refused.
	Ban time.Duration

	// Breaker refuses requests for a while when too many of them fail.
	Breaker *Breaker

	// Scope says how much one instance admits while a shared store is down.
	Scope Scope

	// Failure is what happens while the store is down. If zero, it is the Limiter's.
	Failure Failure

	// Hidden keeps the rule out of response headers and of [Policy.Usage].
	Hidden bool

	// DryRun counts, and reports whom the rule would refuse, but never refuses,
	// delays or shows in a response.
	DryRun bool

	newShedder func(*slog.Logger) guard.Shedder // set by overload.Rule
}

// An Account is what your database says about a key. The zero Account gets the rule's Limits.
type Account struct {
	Name   string // shown to operators beside the shortened key
	Plan   string
	Limits []Limit   // in place of the plan's, unless they are empty or invalid
	Anchor time.Time // periods begin at its time of day, weekday or day of the month, in its Location
}

// By returns a rule that gives each key its own limits.
func By(name string, key keyfunc.Func, limits ...Limit) Rule {
	if key == nil {
		key = ready.Broken[keyfunc.Request, string](errors.New("the key function is nil; pass one such as keyfunc.IP(), or use core.Global for one counter for everybody"))
	}
	return Rule{Name: name, Key: key, Limits: limits}
}

// ByRoute returns a rule with one counter for each route, shared by all
// clients. For outbound calls it has one for each host.
func ByRoute(name string, limits ...Limit) Rule {
	return Rule{Name: name, Key: keyfunc.Route(), Limits: limits, Scope: Shared}
}

// Global returns a rule with one counter for everybody.
func Global(name string, limits ...Limit) Rule {
	return Rule{Name: name, Limits: limits}
}

// When returns a copy of r that is only for the requests that match, and that also
// match whatever r already asks for.
func (r Rule) When(matches func(keyfunc.Request) bool) Rule {
	if matches == nil {
		matches = ready.Broken[keyfunc.Request, bool](errors.New(`its When got nil; pass a function such as match.Method("POST")`))
	}
	if r.Match != nil {
		matches = match.All(r.Match, matches)
	}
	r.Match = matches
	return r
}

// A Scope says whose allowance a rule's counters are. The zero Scope is Shared
// for a rule without a key, for routes and for outbound calls, and otherwise PerClient.
type Scope uint8

// The scopes.
const (
	// PerClient rules admit, while the store is down, this instance's share of what
	// was left, and then more at the limit's full pace, since a client may talk to
	// one instance only.
	PerClient Scope = 1 + iota

	// Shared rules admit, while the store is down, this instance's share of what was
	// left and of what comes back.
	Shared

	// Instance rules always count in this process, which they protect.
	Instance
)

// String returns "per client", "shared" or "instance".
func (s Scope) String() string { return nameOf(s, "default", "per client", "shared", "instance") }

// A Failure says what happens to a request while the store is down.
type Failure uint8

// The failure modes.
const (
	// FailLocal decides here, as the rule's [Scope] says, and tells the store what was
	// served when it is back. It is the default.
	FailLocal Failure = 1 + iota

	// FailOpen admits the request, unless its key is known to be banned or blocked.
	FailOpen

	// FailClosed gives [ErrUnavailable], which middleware answers with 503.
	FailClosed
)

// String returns "local", "open" or "closed".
func (f Failure) String() string { return nameOf(f, "default", "local", "open", "closed") }

func nameOf[T ~uint8](v T, names ...string) string {
	if int(v) < len(names) {
		return names[v]
	}
	return "invalid"
}
