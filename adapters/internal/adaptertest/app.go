// Package adaptertest is the one table of HTTP behaviour that every adapter must
// pass. Its own tests run it on the adapters of the root module.
package adaptertest

import (
	"context"
	"net/http"
	"time"

	"github.com/weir/weir/core"
)

// A Framework builds the same small application as all the others:
//
//	GET /api/hello   GET /api/users/{id}   POST /api/login   GET /other
//
// The first three are a group. Middleware in front of the limiter stores the
// X-User header under UserKey, in the framework's own way.
type Framework struct {
	Name      string
	UserRoute string // as its router writes it
	Build     func(App) http.Handler

	// SettlesLate is set if an error's status is known only once the response has been
	// sent, where no recovery middleware is left to take a panic.
	SettlesLate bool
}

// UserKey names the user's value.
const UserKey = "uid"

// A Place is where the middleware goes.
type Place string

// The places.
const (
	OnRouter Place = "router"
	OnGroup  Place = "group"
	OnRoute  Place = "route" // each of the group's routes
)

// An App says what to build.
type App struct {
	Place    Place
	Policies []*core.Policy // a middleware each, outermost first
	Options
	Handler func(*Exchange)
}

// Options are those that every adapter has.
type Options struct {
	IETF, NoHeaders, Decision bool
	Jitter                    time.Duration
	HeaderFunc                func(http.Header, []core.Standing)
	OnRefusal                 func(w http.ResponseWriter, status int, d core.Decision)
}

// An Exchange is what a handler can do, in any framework.
type Exchange struct {
	W        http.ResponseWriter
	R        *http.Request
	Ctx      context.Context // what the framework's users pass as a context
	Check    func(*core.Policy, core.Call) (*core.Ticket, bool)
	Usage    func(*core.Policy) ([]core.Standing, error)
	Decision func() (core.Decision, bool)

	// Forward dispatches the request again, to another path.
	Forward func(path string)

	// Fail leaves an error for outer code to render, where that is the custom.
	Fail func(status int)
}

// Pick returns the options that o asks for.
func Pick[O any](o Options, headerFunc func(func(http.Header, []core.Standing)) O, ietf, noHeaders, decision, jitter, onRefusal O) []O {
	opts := []O{jitter}
	if o.HeaderFunc != nil {
		opts = append(opts, headerFunc(o.HeaderFunc))
	}
	for opt, wanted := range map[*O]bool{&ietf: o.IETF, &noHeaders: o.NoHeaders, &decision: o.Decision, &onRefusal: o.OnRefusal != nil} {
		if wanted {
			opts = append(opts, *opt)
		}
	}
	return opts
}

// Middleware returns the app's middleware, by its place.
func Middleware[M, O any](a App, newMiddleware func(*core.Policy, ...O) M, opts []O) map[Place][]M {
	at := map[Place][]M{}
	for _, p := range a.Policies {
		at[a.Place] = append(at[a.Place], newMiddleware(p, opts...))
	}
	return at
}
