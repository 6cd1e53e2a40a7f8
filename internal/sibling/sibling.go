// Package sibling is what weir's own packages may ask of core and memstore, and programs
// may not. Those two fill in its variables when they are initialised. Nothing in
// internal/ imports core, so core's types appear here as any.
package sibling

import (
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/internal/overrides"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/internal/watch"
	"github.com/weir/weir/store"
)

// A Limiter is the other side of a core.Limiter.
type Limiter interface {
	Logger() *slog.Logger

	// Scale multiplies the limits of an Instance rule by factor, which is above 0 and
	// at most 1. No limit falls below 1.
	Scale(rule string, factor float64) error

	// ReloadFailed logs that a new Config could not be had, and counts it.
	ReloadFailed(err error)

	Rule(name string) (Rule, error)
	Hooks() *watch.Hooks
	Overrides() *overrides.Table

	// CheckOverride returns what is wrong with a core.Override, and sets nothing.
	CheckOverride(o any) error

	// Board returns the store if it is a [store.Board], and false once the limiter is closed.
	Board() (board store.Board, open bool)

	// OnRefusal adds a hook that also gets the key's account, or nil, for the time of the call.
	OnRefusal(hook func(rule, key string, reason uint8, dryRun bool, a *account.Account))
}

var (
	// Of takes a *core.Limiter or a *core.Policy. It returns nil for a policy that no limiter made.
	Of func(limiterOrPolicy any) Limiter

	// Send is Acquire, with Wait, for a request that this program is about to send, and
	// returns a *core.Ticket. keyfunc.Given and keyfunc.Route give the request's host. pause
	// makes the calls with the same host and keys wait, on every instance.
	Send func(policy any, r *http.Request, router request.Router) (ticket any, pause func(time.Duration), err error)

	// Shed gives a *core.Rule a shedder, which is made when the rule joins a policy.
	Shed func(rule any, newShedder func(*slog.Logger) guard.Shedder)

	// NewMeter takes a *memstore.Store.
	NewMeter func(memory store.Store, rule string) Meter

	// Attached returns a place in a *memstore.Store for what its limiters share.
	Attached func(memory store.Store) *atomic.Value
)

// A Meter is one rule's short way into a memory store, which also counts the answers.
type Meter interface {
	// Take is [store.Take] of one charge that costs 1 and has no Ban. It takes no
	// Charge, which a call through an interface would move to the heap, and returns
	// no Result, which is slow to copy.
	Take(key string, limit *store.Limit, shared bool) (v store.Verdict, remaining int, retryAfter, resetAfter time.Duration, unixMicro int64)

	// TakeQuota is Take for a quota, which has more to tell.
	TakeQuota(key string, limit *store.Limit, shared bool) store.Result

	// Counts returns how many charges it has taken and refused.
	Counts() (taken, refused uint64)
}
