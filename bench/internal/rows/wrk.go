package rows

import (
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/bench/internal/measure"
	"github.com/weir/weir/bench/internal/traffic"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

var hello = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello\n") })

// Wrk returns the rows that load a real server, against the peers that lead the
// other rows.
func (b *Bench) Wrk() []measure.Row {
	best := []string{"x/time/rate map with headers", "httprate", "throttled"}
	return append([]measure.Row{b.wrk("Memory", b.job(memory, 64, usualClients), traffic.Keys(usualClients), 1, nil, best...)}, b.wrkOnRedis()...)
}

func (b *Bench) wrkOnRedis() []measure.Row {
	even, skewed := traffic.Keys(usualClients), traffic.Skewed(traffic.Keys(b.size(manyClients)))
	return []measure.Row{
		b.wrk("Redis", b.job(single, 64, usualClients), even, 1, target(measure.Times(1)), leaders...),
		b.wrk("reserves, skewed", b.reserving(single, 64, 1), skewed, instances, target(measure.Times(1.25)), leaders...),
	}
}

// wrk gives the connections to so many instances in turn, behind one port.
func (b *Bench) wrk(name string, j job, addresses []string, instances int, goals []measure.Goal, best ...string) measure.Row {
	if b.Quick {
		best = best[:1] // wrk runs for a second at least
	} else {
		j.load.Time = max(j.load.Time, 2*time.Second)
	}
	keys := j.load.Clients
	entrant := func(name string, class measure.Class, newHandler func(*trial) http.Handler) measure.Entrant {
		return b.entrant(name, class, j, func(t *trial) (measure.Sample, error) {
			return t.load.Wrk(fleet(t, instances, func() http.Handler { return newHandler(t) }), addresses)
		})
	}
	entrants := []measure.Entrant{
		entrant("no limiter", measure.Bare, func(*trial) http.Handler { return hello }),
		entrant("weir", measure.Weir, func(t *trial) http.Handler {
			return httplimit.New(t.limiter().Policy(core.By("ip", keyfunc.XRealIP("127.0.0.1"), t.limit(keys))))(hello)
		}),
	}
	for _, peer := range j.peers() {
		if slices.Contains(best, peer.Name) {
			entrants = append(entrants, entrant(peer.Name, classOf(peer), func(t *trial) http.Handler {
				setup := t.setup(keys)
				setup.Key = header("X-Real-Ip")
				return peer.Middleware(setup)(hello)
			}))
		}
	}
	return measure.Row{Name: "wrk, " + name, Entrants: func() []measure.Entrant { return slices.Clone(entrants) }, Lines: []measure.Line{
		{Name: "throughput", Metric: measure.Rate, Against: anyPeer, Target: goals},
		{Name: "throughput against no limiter", Metric: measure.Rate, Against: measure.Bare},
		{Name: "p99", Metric: measure.P99, Against: anyPeer},
		{Name: "p99 against no limiter", Metric: measure.P99, Against: measure.Bare},
	}}
}

// header is a peer's key function, which believes whoever sent the request.
func header(name string) func(*http.Request) string {
	return func(r *http.Request) string { return r.Header.Get(name) }
}
