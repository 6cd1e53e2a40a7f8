package rows

import (
	"slices"
	"time"

	"github.com/weir/weir/bench/internal/measure"
)

// The callers and clients of a row on Redis, unless it says otherwise.
const (
	manyCallers = 256
	manyClients = 10_000
)

func (b *Bench) shared() []measure.Row {
	keys := b.size(manyClients)
	return []measure.Row{
		{Name: "Redis, 256 callers, 10,000 keys", Lines: rateLines(1), Entrants: b.allow(b.job(single, manyCallers, keys))},
		{Name: "Redis, 256 callers, one key", Lines: rateLines(1), Entrants: b.allow(b.job(single, manyCallers, 1))},
		{Name: "Redis, three rules", Lines: rateLines(1), Entrants: func() []measure.Entrant {
			return threeRules(b.site(b.job(single, manyCallers, keys)))
		}},
		{Name: "Redis, one caller", Lines: rateLines(0.8), Entrants: b.allow(b.job(single, 1, keys))},
		{Name: "Redis, flood from 100 refused clients", MaxRounds: 3, Entrants: b.refusedFlood, Lines: []measure.Line{
			{Name: "offered", Metric: measure.Rate},
			{Name: "reaches Redis", Metric: measure.Reached, Target: target(measure.AtMost(measure.Reached, 0.01))},
		}},
		{Name: "Cluster, 256 callers, 10,000 keys", Lines: rateLines(1), Entrants: b.allow(b.job(cluster, manyCallers, keys))},
	}
}

// anyPeer is the peers in any set-up, AutoPipeline included.
const anyPeer = measure.Peer | measure.Pipelined

// rateLines holds the target against the fastest peer in its best set-up.
func rateLines(times float64) []measure.Line {
	return []measure.Line{
		{Metric: measure.Rate, Against: anyPeer, Target: target(measure.Times(times))},
		{Name: "peers without AutoPipeline", Metric: measure.Rate, Against: measure.Peer},
		{Name: "Redis CPU", Metric: measure.RedisCPU, Against: anyPeer},
	}
}

// refusedFlood runs weir alone, since a peer sends Redis every request. It is
// paced at 50,000 requests a second: the faster the flood, the smaller the
// share. It lasts long enough for remembered refusals to run out twice.
func (b *Bench) refusedFlood() []measure.Entrant {
	j := b.job(single, manyCallers, 100).refused()
	j.load.Offered = 50_000
	if !b.Quick {
		j.load.Time = max(j.load.Time, 2100*time.Millisecond)
	}
	return slices.DeleteFunc(b.allow(j)(), func(e measure.Entrant) bool { return e.Class != measure.Weir })
}
