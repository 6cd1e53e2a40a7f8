package rows

import (
	"context"
	"net/http"
	"time"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/bench/internal/peers"
	"github.com/weir/weir/bench/internal/traffic"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
	"github.com/weir/weir/ops/overload"
)

// blocked is a rule's own limit where a feature must replace it, so that a row in
// which the feature did nothing fails.
var blocked = []core.Limit{core.PerSecond(0)}

func ruleFeatures() []feature {
	return []feature{
		{name: "Global", uneven: true, rule: func(_ *trial, r *core.Rule) { r.Key = nil }},
		{name: "Match by path", rule: when(match.Path(traffic.Path))},
		{name: "Match by method and prefix", rule: when(match.All(match.Method("GET"), match.PathPrefix("/api"), match.Not(match.Preflight())))},
		{name: "Match by route", rule: when(match.Route("GET /api/users/{id}")), serve: aroundMux, than: routed},
		{name: "Except", serve: func(_ *trial, p *core.Policy) http.Handler {
			return httplimit.New(p.Except(match.Any(match.Path("/healthz"), match.PathPrefix("/static"))))(ok)
		}},
		{name: "Plans", rule: func(_ *trial, r *core.Rule) {
			r.Plans, r.Limits = map[string][]core.Limit{"free": blocked, "pro": r.Limits}, blocked
			r.Plan = func(keyfunc.Request) string { return "pro" }
		}},
		{name: "LimitsFor", rule: func(_ *trial, r *core.Rule) {
			own := r.Limits
			r.Limits, r.LimitsFor = blocked, func(keyfunc.Request) []core.Limit { return own }
		}},
		{name: "Account with a quota and OnQuota", limit: monthly, rule: accounted, then: func(t *trial, _ core.Rule) {
			t.lim.OnQuota(1000, func(core.QuotaAlert) {})
		}},
		{name: "overload.Rule", more: func(*trial, core.Rule) []core.Rule { return []core.Rule{overload.Rule("load")} }, job: alone,
			than: &feature{name: "one plain rule, one caller", job: alone}},
		{name: "Cost", rule: costing(nil)},
		{name: "Settle, unchanged", rule: costing(core.RefundServerErrors)},
		{name: "Settle, refunded", rule: costing(core.OnlyStatuses(http.StatusUnauthorized))},
		{name: "Settle, reported", rule: costing(core.Reported), serve: func(_ *trial, p *core.Policy) http.Handler {
			return httplimit.New(p)(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				core.Report(r.Context(), 3)
				ok(w, r)
			}))
		}},
		{name: "Ban, not banned", rule: banning},
		{name: "Ban, banned", rule: banning, job: refusing, than: refused},
		{name: "Breaker", rule: func(_ *trial, r *core.Rule) { r.Key, r.Breaker = nil, &core.Breaker{Timeout: time.Minute} }, uneven: true},
		{name: "Instance scope", rule: func(_ *trial, r *core.Rule) { r.Scope = core.Instance }, job: alone, uneven: true,
			limit: func(int, time.Duration) core.Limit { return core.PerSecond(int(memory.ceiling)) },
			than:  &feature{name: "one plain rule, one caller", job: alone}},
		{name: "Hidden", rule: func(_ *trial, r *core.Rule) { r.Hidden = true }, noHeaders: true},
		{name: "DryRun", rule: func(_ *trial, r *core.Rule) { r.DryRun = true }, noHeaders: true},
		{name: "IETF headers", serve: with(httplimit.WithIETFDraft11())},
		{name: "WithHeaderFunc", serve: with(httplimit.WithHeaderFunc(func(h http.Header, standings []core.Standing) {
			h.Set("X-Rule", standings[0].Rule)
		}))},
		{name: "WithDecision", serve: with(httplimit.WithDecision())},
		{name: "Check with Given", key: keyfunc.Given(), serve: checking},
		{name: "Transport with Host", key: keyfunc.Host(), uneven: true, serve: outbound, noHeaders: true},
	}
}

func when(f match.Func) func(*trial, *core.Rule) {
	return func(_ *trial, r *core.Rule) { r.Match = f }
}

func costing(settle func(core.Outcome) int) func(*trial, *core.Rule) {
	return func(_ *trial, r *core.Rule) { r.Cost, r.Settle = func(keyfunc.Request) int { return 2 }, settle }
}

func accounted(_ *trial, r *core.Rule) {
	account := core.Account{Limits: r.Limits, Anchor: time.Date(2026, 1, 31, 9, 0, 0, 0, time.UTC)}
	r.Limits, r.Account = blocked, func(context.Context, string) core.Account { return account }
}

func banning(_ *trial, r *core.Rule) { r.Ban = time.Hour }

func alone(j job) job {
	j.load.Callers = 1
	return j
}

func with(opt httplimit.Option) func(*trial, *core.Policy) http.Handler {
	return func(_ *trial, p *core.Policy) http.Handler { return httplimit.New(p, opt)(ok) }
}

func checking(_ *trial, p *core.Policy) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ticket, allowed := httplimit.Check(w, r, p, core.Call{Key: peers.Host(r)}); allowed {
			defer ticket.Done()
			ok(w, r)
		}
	})
}

// outbound makes one call for each request, which is answered without a network.
func outbound(_ *trial, p *core.Policy) http.Handler {
	transport := httplimit.Transport(p, upstream{})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call, target := *r, *r.URL
		target.Scheme, target.Host, call.URL = "https", "api.example.com", &target
		response, err := transport.RoundTrip(&call)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer response.Body.Close()
		w.WriteHeader(response.StatusCode)
	})
}

type upstream struct{}

func (upstream) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}
