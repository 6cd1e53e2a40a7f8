package rows

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/weir/weir/bench/internal/measure"
	"github.com/weir/weir/bench/internal/peers"
	"github.com/weir/weir/bench/internal/traffic"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

// instances is how many share skewed traffic.
const instances = 3

// leaders is the peer that leads the rows on Redis, in each of its set-ups.
var leaders = []string{"ulule", "ulule, ordered pipeline", "ulule, 8 pipelines"}

// reserving returns a job for weir with reserves. Its limit is one that a single key
// cannot reach, and its window a minute, so that a block lasts about a second.
func (b *Bench) reserving(p place, callers, clients int) job {
	j := b.job(p, callers, clients)
	j.reserves, j.window, j.fill = true, time.Minute, false
	return j
}

// A spread is traffic for several instances.
type spread struct {
	job
	instances int
	keys      func() func(client int) string
	settling  time.Duration // until the blocks have found their size
	global    bool          // weir has a rule for everybody beside that for the key
}

func (b *Bench) reserves() []measure.Row {
	drawn := 10 * b.size(manyClients)
	skewed := spread{job: b.reserving(single, manyCallers, drawn), instances: instances, settling: 2 * time.Second, keys: func() func(int) string {
		keys := traffic.Skewed(traffic.Keys(b.size(manyClients)))
		return func(client int) string { return keys[client] }
	}}
	if !b.Quick {
		skewed.load.Time = max(skewed.load.Time, time.Second) // for as long as a block lasts
	}
	distant, twoRules := skewed, skewed
	distant.distance, distant.load.Offered = time.Millisecond, 20_000
	twoRules.place, twoRules.global = cluster, true
	busy := spread{job: b.reserving(single, 1, 1), instances: 1, settling: time.Second, keys: func() func(int) string {
		return func(int) string { return "busy" }
	}}
	once := spread{job: b.reserving(single, manyCallers, 1), instances: 1, settling: time.Second, keys: func() func(int) string {
		var serial atomic.Int64
		return func(int) string { return strconv.FormatInt(serial.Add(1), 10) }
	}}

	calls := func(most float64) measure.Line {
		return measure.Line{Name: "calls to Redis", Metric: measure.Reached, Target: target(measure.AtMost(measure.Reached, most))}
	}
	ahead := func(times float64) measure.Line {
		return measure.Line{Metric: measure.Rate, Against: anyPeer, Target: target(measure.Times(times))}
	}
	without := measure.Line{Name: "without reserves", Metric: measure.Rate, Against: measure.Reference}
	level := without
	level.Target = target(measure.Times(0.9))
	return []measure.Row{
		b.spreadRow("skewed, 256 callers", skewed, ahead(5), measure.Line{Name: "calls to Redis", Metric: measure.Reached}),
		b.spreadRow("skewed, 20,000 offered a second, Redis 1 ms away", distant,
			measure.Line{Name: "mean latency", Metric: measure.Latency, Against: anyPeer, Target: target(measure.Times(2))},
			measure.Line{Name: "wait for Redis", Metric: measure.Waited, Target: target(measure.AtMost(measure.Waited, 0.3))},
			measure.Line{Name: "served", Metric: measure.Rate}),
		b.spreadRow("one busy key, one caller", busy, ahead(50), calls(0.01)),
		b.spreadRow("a user and a global rule on a Cluster", twoRules, without, calls(1)),
		b.spreadRow("keys seen once", once, level),
	}
}

// spreadRow runs weir with reserves, and whomever its lines compare it with.
func (b *Bench) spreadRow(name string, s spread, lines ...measure.Line) measure.Row {
	classes := measure.Weir
	for _, line := range lines {
		classes |= line.Against
	}
	return measure.Row{Name: "Reserves, " + name, Lines: lines, Entrants: func() []measure.Entrant {
		key, reserving := s.keys(), s.job
		if !b.Quick {
			reserving.load.Warm = max(reserving.load.Warm, s.settling)
		}
		plain := reserving
		plain.reserves = false
		entrants := []measure.Entrant{
			b.entrant("weir", measure.Weir, reserving, s.run(key, s.weir)),
			b.entrant("weir without them", measure.Reference, plain, s.run(key, s.weir)),
		}
		for _, p := range s.peers() {
			if slices.Contains(leaders, p.Name) {
				entrants = append(entrants, b.entrant(p.Name, classOf(p), s.job, s.run(key, func(t *trial) peers.Decider { return p.Decider(t.setup(1)) })))
			}
		}
		return slices.DeleteFunc(entrants, func(e measure.Entrant) bool { return e.Class&classes == 0 })
	}}
}

func (s spread) weir(t *trial) peers.Decider {
	rules := []core.Rule{core.By("key", keyfunc.Given(), t.limit(1))}
	if s.global {
		rules = append(rules, core.Global("all", t.limit(1)))
	}
	return deciderOf(t.limiter().Policy(rules...))
}

// run gives the callers to the instances in turn.
func (s spread) run(key func(int) string, newDecider func(*trial) peers.Decider) func(*trial) (measure.Sample, error) {
	return func(t *trial) (measure.Sample, error) {
		deciders, callers := fleet(t, s.instances, func() peers.Decider { return newDecider(t) }), 0
		return t.run(func(ctx context.Context) measure.Call {
			callers++
			call := callOf(ctx, deciders[callers%len(deciders)], key)
			if t.distance > 0 {
				return t.timed(call)
			}
			return call
		})
	}
}

// fleet starts n instances, each with a client of its own.
func fleet[T any](t *trial, n int, start func() T) []T {
	all := []T{start()}
	for len(all) < n {
		t.connect()
		all = append(all, start())
	}
	return all
}
