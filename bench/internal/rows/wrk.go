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
	return []measure.Row{
		b.wrk(memory, "x/time/rate map with headers", "httprate", "throttled"),
		b.wrk(single, "ulule", "ulule, ordered pipeline", "ulule, 8 pipelines"),
	}
}

func (b *Bench) wrk(p place, best ...string) measure.Row {
	j := b.job(p, 64, usualClients)
	if b.Quick {
		best = best[:1] // wrk runs for a second at least
	} else {
		j.load.Time = max(j.load.Time, 3*time.Second)
	}
	entrant := func(name string, class measure.Class, newHandler func(*trial) http.Handler) measure.Entrant {
		return b.entrant(name, class, j, func(t *trial) (measure.Sample, error) {
			return t.load.Wrk(newHandler(t), traffic.Keys(usualClients))
		})
	}
	entrants := []measure.Entrant{
		entrant("no limiter", measure.Bare, func(*trial) http.Handler { return hello }),
		entrant("weir", measure.Weir, func(t *trial) http.Handler {
			return httplimit.New(t.limiter().Policy(core.By("ip", keyfunc.XRealIP("127.0.0.1"), t.limit(usualClients))))(hello)
		}),
	}
	for _, peer := range p.peers() {
		if slices.Contains(best, peer.Name) {
			entrants = append(entrants, entrant(peer.Name, classOf(peer), func(t *trial) http.Handler {
				setup := t.setup(usualClients)
				setup.Key = header("X-Real-Ip")
				return peer.Middleware(setup)(hello)
			}))
		}
	}
	return measure.Row{Name: "wrk, " + p.name, Entrants: func() []measure.Entrant { return slices.Clone(entrants) }, Lines: []measure.Line{
		{Name: "throughput", Metric: measure.Rate, Against: anyPeer},
		{Name: "throughput against no limiter", Metric: measure.Rate, Against: measure.Bare},
		{Name: "p99", Metric: measure.P99, Against: anyPeer},
		{Name: "p99 against no limiter", Metric: measure.P99, Against: measure.Bare},
	}}
}

// header is a peer's key function, which believes whoever sent the request.
func header(name string) func(*http.Request) string {
	return func(r *http.Request) string { return r.Header.Get(name) }
}
