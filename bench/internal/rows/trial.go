package rows

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/bench/internal/measure"
	"github.com/weir/weir/bench/internal/peers"
	"github.com/weir/weir/core"
	"github.com/weir/weir/store/redisstore"
)

// A trial is one measurement of one entrant. Nothing in it is used again.
type trial struct {
	job
	bench   *Bench
	cleanup []func()

	// Each instance of the service has a client, and a limiter if the entrant is weir.
	// redis and lim are those of the latest, or nil.
	clients  []redis.UniversalClient
	limiters []*core.Limiter
	redis    redis.UniversalClient
	lim      *core.Limiter

	latency, waited atomic.Int64 // see timed

	mu     sync.Mutex
	faults error
}

// entrant returns an entrant that runs each measurement in a new trial.
func (b *Bench) entrant(name string, class measure.Class, j job, run func(*trial) (measure.Sample, error)) measure.Entrant {
	return measure.Entrant{Name: name, Class: class, Measure: func() (sample measure.Sample, err error) {
		t := &trial{job: j, bench: b}
		if j.place != memory {
			if err := b.empty(j.place); err != nil {
				return nil, err
			}
			t.connect()
		}
		sample, err = run(t)
		return sample, errors.Join(err, t.end())
	}}
}

// connect begins another instance.
func (t *trial) connect() {
	t.redis = t.bench.client(t.place, t.distance)
	t.clients = append(t.clients, t.redis)
}

// limiter returns weir as it ships, counting in the trial's place.
func (t *trial) limiter(opts ...core.Option) *core.Limiter {
	opts = append(opts, core.WithLogger(slog.New(slog.NewTextHandler(t, &slog.HandlerOptions{Level: slog.LevelWarn}))))
	if t.redis != nil {
		opts = append(opts, core.WithStore(redisstore.New(t.redis, "bench")))
	}
	if t.bench.Quick {
		opts = append(opts, core.WithTimeout(10*time.Second))
	}
	if t.reserves {
		opts = append(opts, core.WithReserves())
	}
	t.lim = core.New(opts...)
	t.limiters = append(t.limiters, t.lim)
	return t.lim
}

// setup returns a peer's settings for so many keys.
func (t *trial) setup(keys int) peers.Setup {
	return peers.Setup{N: t.allowance(keys), Window: t.window, Redis: t.redis}
}

// limit returns the default limit for so many keys.
func (t *trial) limit(keys int) core.Limit { return core.SlidingWindow(t.allowance(keys), t.window) }

// run measures the job's load.
func (t *trial) run(newCall func(context.Context) measure.Call) (measure.Sample, error) {
	if t.fill && t.lim != nil {
		t.load.Warm = max(t.load.Warm, t.window)
	}
	if t.redis != nil {
		t.load.Counters = t.counters
	}
	sample, err := t.load.Run(newCall)
	if err == nil && t.lim != nil && t.redis == nil {
		sample[measure.Evictions] = float64(t.lim.StoreReport(context.Background()).Evictions)
	}
	return sample, err
}

// timed notes how long each call takes. One that took as long as a round trip is
// taken to have waited for Redis.
func (t *trial) timed(call measure.Call) measure.Call {
	return func(client int) (bool, error) {
		start := time.Now()
		allowed, err := call(client)
		took := time.Since(start)
		if t.latency.Add(int64(took)); took >= t.distance {
			t.waited.Add(1)
		}
		return allowed, err
	}
}

func (t *trial) counters() (measure.Sample, error) {
	sample := measure.Sample{measure.Latency: float64(t.latency.Load()), measure.Waited: float64(t.waited.Load())}
	for _, lim := range t.limiters {
		sample[measure.Reached] += lim.StoreReport(context.Background()).BatchSize.Sum
	}
	var err error
	sample[measure.RedisCPU], err = t.bench.cpu(t.place)
	return sample, err
}

// check fails the trial if err is not nil.
func (t *trial) check(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.faults = errors.Join(t.faults, err)
}

// Write takes weir's log. A warning means that the row is not measuring what it says.
func (t *trial) Write(line []byte) (int, error) {
	t.check(errors.New(strings.TrimSpace(string(line))))
	return len(line), nil
}

// end makes sure that weir counted, and in the place that the row names.
func (t *trial) end() error {
	for _, f := range t.cleanup {
		f()
	}
	for _, lim := range t.limiters {
		rules := lim.Stats().Rules
		if !slices.ContainsFunc(rules, func(r core.RuleStats) bool { return r.Allowed > 0 }) {
			t.check(errors.New("no rule counted a request"))
		}
		for _, r := range rules {
			if lost := r.Degraded + r.Failed; lost > 0 {
				t.check(fmt.Errorf("rule %q: %d decisions were made without Redis", r.Name, lost))
			}
		}
		t.check(lim.Close())
	}
	for _, client := range t.clients {
		t.check(client.Close())
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.faults
}
