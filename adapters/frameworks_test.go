package adapters_test

import (
	"context"
	"net/http"
	"time"

	"github.com/weir/weir/core"
)

// A framework builds the same small application as all the others:
//
//	GET /api/hello   GET /api/users/{id}   POST /api/login   GET /other
//
// The first three are a group. Middleware in front of the limiter stores the
// X-User header under userKey, in the framework's own way.
type framework struct {
	name      string
	userRoute string // as its router writes it
	build     func(app) http.Handler
}

var frameworks = []framework{
	{"http", "/api/users/{id}", buildHTTP},
	{"chi", "/api/users/{id}", buildChi},
	{"gin", "/api/users/:id", buildGin},
	{"echo", "/api/users/:id", buildEcho},
	{"echo5", "/api/users/:id", buildEcho5},
}

const userKey = "uid"

// A place is where the middleware goes.
type place string

const (
	onRouter place = "router"
	onGroup  place = "group"
	onRoute  place = "route" // each of the group's routes
)

type app struct {
	place    place
	policies []*core.Policy // a middleware each, outermost first
	options
	handler func(*exchange)
}

type options struct {
	ietf, noHeaders, decision bool
	jitter                    time.Duration
	onRefusal                 func(w http.ResponseWriter, status int, d core.Decision)
}

// An exchange is what a handler can do, in any framework.
type exchange struct {
	w        http.ResponseWriter
	r        *http.Request
	ctx      context.Context // what the framework's users pass as a context
	check    func(*core.Policy, core.Call) (*core.Ticket, bool)
	usage    func(*core.Policy) ([]core.Standing, error)
	decision func() (core.Decision, bool)

	// forward dispatches the request again, to another path.
	forward func(path string)

	// fail leaves an error for outer code to render, where that is the custom.
	fail func(status int)
}

// pick returns the options that o asks for.
func pick[O any](o options, ietf, noHeaders, decision, jitter, onRefusal O) []O {
	opts := []O{jitter}
	for opt, wanted := range map[*O]bool{&ietf: o.ietf, &noHeaders: o.noHeaders, &decision: o.decision, &onRefusal: o.onRefusal != nil} {
		if wanted {
			opts = append(opts, *opt)
		}
	}
	return opts
}

// middleware returns the app's middleware, by its place.
func middleware[M, O any](a app, newMiddleware func(*core.Policy, ...O) M, opts []O) map[place][]M {
	at := map[place][]M{}
	for _, p := range a.policies {
		at[a.place] = append(at[a.place], newMiddleware(p, opts...))
	}
	return at
}
