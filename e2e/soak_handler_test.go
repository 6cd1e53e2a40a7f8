package e2e

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/core"
)

// A request's query says how its handler behaves.
const (
	soakPanics = "panic"
	soakFails  = "fail"
	soakHangs  = "hang"
)

type soakArrivalKey struct{}

// outermost notes a request's arrival, and recovers the panics that it asked for.
func (in *soakInstance) outermost(next http.Handler) http.Handler {
	f := in.fleet
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if v := recover(); v == soakPanics {
				f.saw("panic")
				w.WriteHeader(http.StatusInternalServerError)
			} else if v != nil {
				f.t.Errorf("%s: %s: panic: %v\n%s", in.name, r.URL, v, debug.Stack())
			}
		}()
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), soakArrivalKey{}, f.tally.now())))
	})
}

// serve is every route's handler. It enters what was admitted in the tally.
func (in *soakInstance) serve(w http.ResponseWriter, r *http.Request, d core.Decision, check soakCheck) {
	f, ctx := in.fleet, r.Context()
	route, user, behavior := strings.TrimPrefix(r.URL.Path, "/"), r.Header.Get(soakUserHeader), r.URL.RawQuery
	if route == "healthz" {
		return
	}
	if d.Degraded {
		f.saw("degraded")
	}
	admitted := soakAdmission{in.name, user, d.Degraded, ctx.Value(soakArrivalKey{}).(soakMoment), f.tally.now()}
	f.tally.enter("all", admitted, 1)
	f.tally.enter("load", admitted, 1)

	switch route {
	case "slots", "flaky":
		defer f.tally.hold(route, admitted)()
		time.Sleep(20 * time.Millisecond)
	case "metered":
		used := rand.N(2 * soakCost)
		core.Report(ctx, used)
		f.tally.enter(route, admitted, min(used, soakCost)) // the least that it counts for at any time
	case "login":
		in.logIn(w, user, behavior, check)
		return
	case "relay":
		in.relay(ctx)
	case "wait":
		in.waitForTurn(ctx, user)
	default:
		f.tally.enter(route, admitted, 1)
	}

	switch behavior {
	case soakPanics:
		panic(soakPanics)
	case soakFails:
		w.WriteHeader(http.StatusBadGateway)
	case soakHangs:
		if !soakPause(ctx, 150*time.Millisecond) && context.Cause(ctx) != ctx.Err() { //nolint:errorlint // only the breaker's deadline has a cause of its own
			f.saw("timed out")
		}
	}
}

// logIn takes any request without a behavior for a wrong password.
func (in *soakInstance) logIn(w http.ResponseWriter, account, behavior string, check soakCheck) {
	tally := in.fleet.tally
	asked := tally.now()
	ticket, ok := check(core.Call{Key: account})
	if !ok {
		return
	}
	status := http.StatusOK
	if behavior == "" {
		status = http.StatusUnauthorized
		tally.enter("login", soakAdmission{in.name, account, ticket.Degraded, asked, tally.now()}, 1)
	}
	ticket.Finish(status)
	w.WriteHeader(status)
}

// waitForTurn waits for a client's allowance and for one of the fleet's workers.
func (in *soakInstance) waitForTurn(ctx context.Context, user string) {
	ctx, cancel := context.WithTimeout(ctx, soakWindow/2)
	defer cancel()
	f := in.fleet
	asked := f.tally.now()
	ticket, err := in.waited.Acquire(ctx, core.Call{Key: user, Wait: true})
	if err != nil {
		if !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, context.Canceled) {
			f.t.Errorf("%s: waiting: %v", in.name, err)
		}
		return
	}
	defer ticket.Done()
	admitted := soakAdmission{in.name, user, ticket.Degraded, asked, f.tally.now()}
	if admitted.to.Sub(asked.Time) > soakPace {
		f.saw("waited")
	}
	f.tally.enter("wait", admitted, 1)
	defer f.tally.hold("worker", admitted)()
	time.Sleep(soakPace)
}

type soakCallKey struct{}

// A soakCall is how things stood before an outbound call.
type soakCall struct {
	began    soakMoment
	degraded uint64
}

func (in *soakInstance) degradedCalls() uint64 {
	rules := in.limiter.Stats().Rules
	return rules[slices.IndexFunc(rules, func(r core.RuleStats) bool { return r.Name == "upstream" })].Degraded
}

func (in *soakInstance) relay(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, soakWindow/2)
	defer cancel()
	ctx = context.WithValue(ctx, soakCallKey{}, soakCall{in.fleet.tally.now(), in.degradedCalls()})
	r, _ := http.NewRequestWithContext(ctx, http.MethodGet, in.fleet.upstream, nil)
	if resp, err := in.outbound.Do(r); err == nil {
		defer resp.Body.Close()
		in.fleet.saw("relayed")
		if rand.N(2) == 0 { // a slot must come back with the body unread too
			_, _ = io.Copy(io.Discard, resp.Body)
		}
	}
}

// A soakWire gets the outbound calls that were let through. They carry no
// decision, so one counts as degraded if any of its instance's was meanwhile.
type soakWire struct{ in *soakInstance }

func (w soakWire) RoundTrip(r *http.Request) (*http.Response, error) {
	f, call := w.in.fleet, r.Context().Value(soakCallKey{}).(soakCall)
	f.tally.enter("upstream", soakAdmission{w.in.name, "", w.in.degradedCalls() != call.degraded, call.began, f.tally.now()}, 1)
	return f.transport.RoundTrip(r)
}
