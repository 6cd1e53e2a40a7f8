package grpclimit

import (
	"context"
	"net/http"
	"time"

	"google.golang.org/grpc/status"

	"github.com/weir/weir/adapters/internal/gate"
	"github.com/weir/weir/core"
)

// An Option configures a server's interceptor or [Check].
type Option func(*config)

type config = gate.Gate[RefusalHandler]

// A RefusalHandler returns the error for a call that may not run, or nil for the
// usual one, which is st. d is zero where the policy gave no decision. The metadata
// is sent either way.
type RefusalHandler = func(ctx context.Context, st *status.Status, d core.Decision) error

// WithRefusalHandler has h answer refusals.
func WithRefusalHandler(h RefusalHandler) Option { return gate.WithRefusalHandler(h) }

// WithIETFDraft11 adds the ratelimit and ratelimit-policy fields, as in
// draft-ietf-httpapi-ratelimit-headers-11.
func WithIETFDraft11() Option { return gate.WithIETFDraft11[RefusalHandler] }

// WithoutHeaders leaves out the x-ratelimit metadata. The time to wait stays.
func WithoutHeaders() Option { return gate.WithoutHeaders[RefusalHandler] }

// WithHeaderFunc has f set metadata of your own, on an allowed call and on a refusal. It gets
// the standing of each limit that is not Hidden or DryRun, at no second call of the store.
func WithHeaderFunc(f func(h http.Header, standings []core.Standing)) Option {
	return gate.WithHeaderFunc[RefusalHandler](f)
}

// WithJitter adds a random time, up to most, to the wait that a refusal asks for,
// so that refused clients do not all come back at once.
func WithJitter(most time.Duration) Option { return gate.WithJitter[RefusalHandler](most) }

// WithDecision lets handlers call [Decision], for a few allocations a call.
func WithDecision() Option { return gate.WithDecision[RefusalHandler] }

// Decision returns the decision of the nearest interceptor that has [WithDecision].
func Decision(ctx context.Context) (d core.Decision, ok bool) { return gate.Decision(ctx) }
