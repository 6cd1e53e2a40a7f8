package rows

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/bench/internal/measure"
	"github.com/weir/weir/bench/internal/peers"
	"github.com/weir/weir/bench/internal/traffic"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store/memstore"
)

func (b *Bench) direct() []measure.Row {
	ahead := measure.Line{Metric: measure.Time, Against: measure.Peer, Target: target(measure.Times(1), measure.MaxAllocs(0))}
	million := b.job(memory, 1, b.size(1e6)).known()
	return []measure.Row{
		{Name: "Allow, 1 key", Lines: []measure.Line{ahead}, Entrants: b.allow(b.job(memory, 1, 1))},
		{Name: "Allow, 1,024 keys", Lines: []measure.Line{ahead}, Entrants: b.allow(b.job(memory, 1, usualClients))},
		{Name: "Allow, 1 million keys", MaxRounds: 3, Entrants: b.allow(million), Lines: []measure.Line{
			ahead, {Name: "keys evicted", Metric: measure.Evictions},
		}},
		{Name: "Memory per key, 1 million keys seen once", MaxRounds: 1, Entrants: b.retained(million), Lines: []measure.Line{
			{Metric: measure.BytesPerKey, Against: measure.Peer, Target: target(measure.AtMost(measure.BytesPerKey, 64))},
		}},
		{Name: "Flood of 10 million keys", MaxRounds: 3, Entrants: b.flood(b.size(10e6)), Lines: []measure.Line{
			{Name: "peak heap", Metric: measure.PeakHeap, Target: target(measure.AtMost(measure.PeakHeap, 1.25))},
			{Name: "mean decision", Metric: measure.Time},
			{Name: fmt.Sprint("decisions over ", measure.SlowDecision), Metric: measure.Slow},
			{Name: "slowest decision", Metric: measure.Slowest, Target: target(measure.AtMost(measure.Slowest, float64(stall)))},
		}},
	}
}

// stall is one time slice of Go's scheduler, which any code may have to wait for.
const stall = 10 * time.Millisecond

// weirDecider is Policy.Allow under the default limit.
func weirDecider(t *trial, opts ...core.Option) peers.Decider {
	return deciderOf(t.limiter(opts...).Policy(core.By("key", keyfunc.Given(), t.limit(t.load.Clients))))
}

func deciderOf(policy *core.Policy) peers.Decider {
	return func(ctx context.Context, key string) (peers.Answer, error) {
		d, err := policy.Allow(ctx, key)
		return peers.Answer{Allowed: d.Allowed}, err
	}
}

// deciders returns weir and each peer that can be called without HTTP.
func (b *Bench) deciders(j job, run func(*trial, func() peers.Decider) (measure.Sample, error)) []measure.Entrant {
	entrants := []measure.Entrant{b.entrant("weir", measure.Weir, j, func(t *trial) (measure.Sample, error) {
		return run(t, func() peers.Decider { return weirDecider(t) })
	})}
	for _, p := range j.peers() {
		if p.FewerHeaders = false; p.Decider != nil { // here nobody sets any
			entrants = append(entrants, b.entrant(p.Name, classOf(p), j, func(t *trial) (measure.Sample, error) {
				return run(t, func() peers.Decider { return p.Decider(t.setup(j.load.Clients)) })
			}))
		}
	}
	return entrants
}

func callOf(ctx context.Context, decide peers.Decider, key func(client int) string) measure.Call {
	return func(client int) (bool, error) {
		answer, err := decide(ctx, key(client))
		return answer.Allowed, err
	}
}

func (b *Bench) allow(j job) func() []measure.Entrant {
	return func() []measure.Entrant {
		keys := traffic.Keys(j.load.Clients)
		return b.deciders(j, func(t *trial, newDecider func() peers.Decider) (measure.Sample, error) {
			decide := newDecider()
			return t.run(func(ctx context.Context) measure.Call {
				return callOf(ctx, decide, func(client int) string { return keys[client] })
			})
		})
	}
}

// retained gives each key memory of its own, as a request's has, so that a
// limiter that keeps the key pays for it.
func (b *Bench) retained(j job) func() []measure.Entrant {
	return func() []measure.Entrant {
		return b.deciders(j, func(_ *trial, newDecider func() peers.Decider) (measure.Sample, error) {
			return measure.Retained(j.load.Clients, func() measure.Call {
				return callOf(context.Background(), newDecider(), func(client int) string { return traffic.IPv4(client).String() })
			})
		})
	}
}

// flood runs weir alone, since no peer has a cap in bytes.
func (b *Bench) flood(keys int) func() []measure.Entrant {
	j := b.job(memory, 1, keys).known()
	run := func(t *trial) (measure.Sample, error) {
		ctx := context.Background()
		maxBytes := int64(b.size(int(memstore.New().Report(ctx).MaxBytes)))
		decide := weirDecider(t, core.WithStore(memstore.New(memstore.WithMaxBytes(maxBytes))))
		sample, err := measure.Flood(keys, maxBytes, callOf(ctx, decide, traffic.Tokens(keys, 16)))
		if err == nil && t.lim.StoreReport(ctx).Evictions == 0 {
			err = errors.New("the flood did not fill the store")
		}
		return sample, err
	}
	return func() []measure.Entrant { return []measure.Entrant{b.entrant("weir", measure.Weir, j, run)} }
}
