package rows

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/bench/internal/measure"
	"github.com/weir/weir/bench/internal/peers"
	"github.com/weir/weir/bench/internal/traffic"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

// A feature is a change to the plain case: 10,000 clients allowed through
// httplimit, by one rule with the default limit for each address.
type feature struct {
	name string

	// The traffic.
	job     func(job) job
	clients func(n int) []traffic.Client
	uneven  bool // one key may get most of the requests

	// The rule.
	key   keyfunc.Func
	limit limitFunc
	rule  func(*trial, *core.Rule)

	// more gives rules to go beside it, and then acts once the policy is made.
	more func(*trial, core.Rule) []core.Rule
	then func(*trial, core.Rule)

	// serve replaces httplimit around a bare handler.
	serve     func(*trial, *core.Policy) http.Handler
	noHeaders bool

	// The comparison: weir on a simpler feature, by default the plain case, and
	// the peers if they can do the same, with peerKey or else the address.
	than    *feature
	target  []measure.Goal
	peers   bool
	peerKey func(*http.Request) string
}

// Wide returns a row for each feature in each place.
func (b *Bench) Wide() (rows []measure.Row) {
	features := slices.Concat(limitFeatures(), keyFeatures(), ruleFeatures(), b.operationFeatures(), scaleFeatures())
	for _, p := range []place{memory, single, cluster} {
		for _, f := range features {
			rows = append(rows, b.wideRow(p, f))
		}
	}
	return rows
}

func (b *Bench) wideRow(p place, f feature) measure.Row {
	metric := measure.Rate
	if p == memory {
		metric = measure.Time
	}
	lines := []measure.Line{{Metric: metric, Against: measure.Reference, Target: f.target}}
	if f.peers {
		lines = append(lines, measure.Line{Name: "peers", Metric: metric, Against: anyPeer})
	}
	than := cmp.Or(f.than, &feature{name: "one plain rule"})
	return measure.Row{Name: p.name + ", " + f.name, Lines: lines, Entrants: func() []measure.Entrant {
		s := b.wideSite(p, f)
		entrants := []measure.Entrant{
			s.entrant("weir", measure.Weir, f.handler),
			b.wideSite(p, *than).entrant("weir, "+than.name, measure.Reference, than.handler),
		}
		if f.peers {
			entrants = append(entrants, s.peers(f.peerHandler)...)
		}
		return slices.DeleteFunc(entrants, func(e measure.Entrant) bool { return e.Class == measure.FewerHeaders })
	}}
}

func (b *Bench) wideSite(p place, f feature) site {
	j := b.job(p, manyCallers, b.size(manyClients))
	if p == memory {
		j = b.job(p, 1, b.size(manyClients))
	}
	j.fill = false
	if f.job != nil {
		j = f.job(j)
	}
	j.fill = j.fill && !b.Quick
	s := b.site(j)
	if f.clients != nil {
		s.clients = f.clients(j.load.Clients)
		s.load.Clients = len(s.clients)
	}
	s.noHeaders = f.noHeaders
	return s
}

// keys is how many keys share the requests evenly. Limits are set for that many,
// so a key function that gave every client one key would be refused.
func (f feature) keys(t *trial) int {
	if f.uneven {
		return 1
	}
	return t.load.Clients
}

func (f feature) handler(t *trial) http.Handler {
	rule := core.By("main", keyfunc.IP(), t.limit(f.keys(t)))
	if f.key != nil {
		rule.Key = f.key
	}
	if f.limit != nil {
		rule.Limits[0] = f.limit(t.allowance(f.keys(t)), t.window)
	}
	if f.rule != nil {
		f.rule(t, &rule)
	}
	rules := []core.Rule{rule}
	if f.more != nil {
		rules = append(rules, f.more(t, rule)...)
	}
	policy := t.limiter().Policy(rules...)
	if f.then != nil {
		f.then(t, rule)
	}
	if f.serve != nil {
		return f.serve(t, policy)
	}
	return httplimit.New(policy)(ok)
}

func (f feature) peerHandler(t *trial, peer func(peers.Setup) peers.Middleware) http.Handler {
	setup := t.setup(f.keys(t))
	setup.Key = f.peerKey
	return peer(setup)(ok)
}

// varied returns clients of whom each has been changed.
func varied(change func(i int, c *traffic.Client)) func(int) []traffic.Client {
	return func(n int) []traffic.Client {
		clients := traffic.Clients(n, traffic.IPv4)
		for i := range clients {
			change(i, &clients[i])
		}
		return clients
	}
}

// aroundMux is for features that need a route.
func aroundMux(_ *trial, p *core.Policy) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /api/users/{id}", ok)
	return httplimit.New(p)(mux)
}

// routed is the plain case with a ServeMux's own work.
var routed = &feature{name: "one plain rule around a ServeMux", serve: aroundMux}
