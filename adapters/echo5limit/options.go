package echo5limit

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/weir/weir/adapters/internal/gate"
	"github.com/weir/weir/core"
)

// An Option configures [New] or [Check].
type Option func(*config)

type config = gate.Gate[RefusalHandler]

// A RefusalHandler answers a request that may not run. status is 429, 503 or
// 500, and d is zero where the policy gave no decision. Retry-After and the
// limit's headers are already set. If it writes nothing and returns nil, the usual
// error is returned.
type RefusalHandler = func(c *echo.Context, status int, d core.Decision) error

// WithRefusalHandler has h answer refusals.
func WithRefusalHandler(h RefusalHandler) Option { return gate.WithRefusalHandler(h) }

// WithIETFDraft11 adds the RateLimit and RateLimit-Policy fields, as in
// draft-ietf-httpapi-ratelimit-headers-11.
func WithIETFDraft11() Option { return gate.WithIETFDraft11[RefusalHandler] }

// WithoutHeaders leaves out the X-RateLimit headers. Retry-After stays.
func WithoutHeaders() Option { return gate.WithoutHeaders[RefusalHandler] }

// WithHeaderFunc has f set headers of your own, on an allowed request and on a refusal. It gets
// the standing of each limit that is not Hidden or DryRun, at no second call of the store.
func WithHeaderFunc(f func(h http.Header, standings []core.Standing)) Option {
	return gate.WithHeaderFunc[RefusalHandler](f)
}

// WithJitter adds a random time, up to most, to each Retry-After, so that refused
// clients do not all come back at once.
func WithJitter(most time.Duration) Option { return gate.WithJitter[RefusalHandler](most) }

// WithDecision lets handlers call [Decision], for a few allocations a request.
func WithDecision() Option { return gate.WithDecision[RefusalHandler] }

// Decision returns the decision of the nearest middleware that has [WithDecision].
func Decision(c *echo.Context) (d core.Decision, ok bool) {
	return gate.Decision(c.Request().Context())
}
