package e2e

import (
	"context"
	"net/http"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
	"github.com/weir/weir/ops/overload"
)

const (
	soakWindow = 500 * time.Millisecond
	soakCost   = 5 // of a request for /metered, until it is settled

	soakUserHeader = "X-User"
	soakPaidUser   = "paid"
	soakResetUser  = "reset"   // is Reset again and again
	soakBlocked    = "blocked" // by an override, from the start
	soakExempt     = "exempt"  // has overrides of every kind, and so no bound
)

// A soakBound is the most that a rule may ever admit, whatever the file and the
// overrides say at the moment.
type soakBound struct {
	limit   core.Limit
	scope   core.Scope
	failure core.Failure
}

func soakPer(n int) core.Limit { return core.SlidingWindow(n, soakWindow) }

var soakPaidLimit = soakPer(6)

// A rule that is named for a route is for that route alone.
var soakBounds = map[string]soakBound{
	"sliding":  {limit: soakPer(4)},
	"log":      {limit: core.SlidingLog(4, soakWindow)},
	"fixed":    {limit: core.FixedWindow(3, soakWindow)},
	"quota":    {limit: core.Daily(3)},
	"bucket":   {limit: core.TokenBucket(2, soakWindow, 4)},
	"queue":    {limit: core.LeakyBucket(20, soakWindow, 4), scope: core.Shared},
	"slots":    {limit: core.Concurrent(2)},
	"plans":    {limit: soakPer(2)},
	"metered":  {limit: soakPer(4 * soakCost)},
	"login":    {limit: soakPer(3)},
	"strict":   {limit: soakPer(3), failure: core.FailClosed},
	"lenient":  {limit: soakPer(3), failure: core.FailOpen},
	"flaky":    {limit: core.Concurrent(6), scope: core.Shared},
	"wait":     {limit: core.TokenBucket(10, soakWindow, 2)},
	"worker":   {limit: core.Concurrent(2), scope: core.Shared},
	"upstream": {limit: soakPer(8), scope: core.Shared},
	"all":      {limit: soakPer(150), scope: core.Shared},
	"load":     {limit: core.TokenBucket(40, soakWindow, 20), scope: core.Instance},
}

var soakRoutes = []string{
	"sliding", "log", "fixed", "quota", "bucket", "queue", "slots", "plans", "metered", "login", "strict", "lenient", "flaky", "relay", "wait",
}

// declare makes the policies. The code's limits for "sliding" and "fixed"
// are far above their bounds, so a moment without the file or the override shows.
func (in *soakInstance) declare() (outbound *core.Policy) {
	lim, user := in.limiter, keyfunc.Header(soakUserHeader)
	rule := func(name string, key keyfunc.Func) core.Rule {
		b := soakBounds[name]
		return core.Rule{Name: name, Key: key, Limits: []core.Limit{b.limit}, Scope: b.scope, Failure: b.failure}
	}
	route := func(name string, key keyfunc.Func) core.Rule {
		return rule(name, key).When(match.Route("GET /" + name))
	}

	sliding, fixed := route("sliding", user), route("fixed", user)
	sliding.Limits, fixed.Limits = []core.Limit{soakPer(1000)}, []core.Limit{core.FixedWindow(1000, soakWindow)}

	banning := route("log", user)
	banning.Ban = soakWindow / 2

	plans := route("plans", user)
	plans.Plan, plans.Plans = user, map[string][]core.Limit{soakPaidUser: {soakPaidLimit}}
	plans.LimitsFor = func(r keyfunc.Request) []core.Limit {
		if user(r) == soakExempt {
			return []core.Limit{core.Unlimited()}
		}
		return nil
	}

	// A period ends where the anchor was when it began, so this one lasts a window or two.
	quota := route("quota", user)
	quota.Account = func(context.Context, string) core.Account {
		return core.Account{Anchor: time.Now().Truncate(soakWindow).Add(2 * soakWindow)}
	}

	metered := route("metered", user)
	metered.Cost, metered.Settle = func(keyfunc.Request) int { return soakCost }, core.Reported

	flaky := route("flaky", nil)
	flaky.Breaker = &core.Breaker{Timeout: 100 * time.Millisecond, ErrorPercent: 30, MinRequests: 3, Cooldown: 100 * time.Millisecond}

	trial := core.By("trial", user, soakPer(1), core.Concurrent(1))
	trial.DryRun = true

	guesses := rule("login", keyfunc.Given())
	guesses.Settle, guesses.Ban = core.OnlyStatuses(http.StatusUnauthorized), soakWindow

	in.inbound = lim.Policy(
		sliding, banning, fixed, quota, route("bucket", user), route("queue", nil), route("slots", user), plans, metered,
		route("strict", user), route("lenient", user), flaky, trial, rule("all", nil), rule("load", nil),
		overload.Rule("shed", overload.WithKey(user), overload.WithPriority(func(r keyfunc.Request) int { return len(user(r)) })),
	).Except(match.Path("/healthz"))
	in.login = lim.Policy(guesses)
	in.waited = lim.Policy(rule("wait", keyfunc.Given()), rule("worker", nil))

	tokens := soakLastingRule("tokens")
	tokens.Settle = core.Reported
	in.metered, in.lasting = lim.Policy(soakLastingRule("requests"), tokens), map[string]*core.Policy{}
	for _, name := range []string{"visits", "calls", "stock", "orders"} {
		in.lasting[name] = lim.Policy(soakLastingRule(name))
	}
	return lim.Policy(core.ByRoute("upstream", soakBounds["upstream"].limit, core.Concurrent(10)))
}

// soakFiles are written in turn. None allows more than the bounds.
var soakFiles = []struct {
	text    string
	sliding int // the count that it gives that rule; 0 if it is broken
}{
	{"rules:\n  sliding: {limits: [4/500ms]}\n", 4},
	{"rules:\n  sliding: {limits: [1000/500ms]}\n  log: {limits: [plenty]}\n", 0},
	{`rules:
  sliding: {limits: [2/500ms], ban: 100ms}
  bucket: {limits: [1/500ms burst 2]}
  queue: {limits: [20/500ms queue 2]}
  slots: {limits: [1 concurrent]}
  plans: {plans: {paid: [3/500ms]}, keys: {ann: [1/500ms]}}
  all: {limits: [60/500ms]}
`, 2},
	{"rules:\n  sliding: {limits: [3/500ms, 20/5s]}\n  metered: {limits: [10/500ms]}\n", 3},
}
