package overload_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/ops/overload"
)

const ms = time.Millisecond

var seed = flag.Uint64("seed", 1, "of the simulated traffic")

// A service is an overload rule with simulated clients. It must be made in a synctest bubble.
type service struct {
	t      *testing.T
	lim    *core.Limiter
	policy *core.Policy
	born   time.Time
	log    strings.Builder
	calls  sync.WaitGroup

	mu      sync.Mutex
	rng     *rand.Rand
	results results
}

type priorityKey struct{}

func loadRule() core.Rule {
	return overload.Rule("load", overload.WithKey(keyfunc.Given()),
		overload.WithPriority(func(r keyfunc.Request) int { return r.Value(priorityKey{}).(int) }))
}

func newService(t *testing.T, rules ...core.Rule) *service {
	s := &service{t: t, born: time.Now(), rng: rand.New(rand.NewPCG(*seed, 2))}
	s.lim = core.New(core.WithLogger(slog.New(slog.NewTextHandler(&s.log, nil))))
	if len(rules) == 0 {
		rules = append(rules, loadRule())
	}
	s.policy = s.lim.Policy(rules...)
	return s
}

// load returns that of the first overload rule.
func (s *service) load() core.Load {
	rules := s.lim.Stats().Rules
	return *rules[slices.IndexFunc(rules, func(r core.RuleStats) bool { return r.Load != nil })].Load
}

// A flow is requests of one kind, which come at random whether or not others are answered.
type flow struct {
	perSecond  float64
	work       func()
	priority   int
	route, key string
}

// offer sends the flows for some time, and does not wait for the answers.
func (s *service) offer(length time.Duration, flows ...flow) {
	end := time.Now().Add(length)
	for _, f := range flows {
		s.calls.Go(func() {
			for {
				if time.Sleep(s.exponential(time.Duration(1e9 / f.perSecond))); time.Now().After(end) {
					return
				}
				s.burst(1, f)
			}
		})
	}
	time.Sleep(length)
}

func (s *service) burst(n int, f flow) {
	for range n {
		s.calls.Go(func() { s.send(f) })
	}
}

func (s *service) send(f flow) {
	ctx, call, start := context.WithValue(s.t.Context(), priorityKey{}, f.priority), core.Call{Key: cmp.Or(f.key, "anybody")}, time.Now()
	if f.route != "" {
		call.Request = (&http.Request{Method: http.MethodGet, Pattern: f.route}).WithContext(ctx)
	}
	err := s.policy.Do(ctx, call, func(context.Context) error { f.work(); return nil })
	if refused, ok := errors.AsType[*core.RefusedError](err); err != nil && (!ok || refused.Decision.Reason != core.Overloaded) {
		s.t.Error(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.results = append(s.results, result{f, start.Sub(s.born), time.Since(start), err != nil})
}

// finish waits for the answers.
func (s *service) finish() results {
	s.calls.Wait()
	if load := s.load(); load.InFlight != 0 || load.Waiting != 0 {
		s.t.Errorf("at rest, the load is %+v", load)
	}
	return s.results
}

func (s *service) draw(f func(*rand.Rand) float64) float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return f(s.rng)
}

// Each of these returns a time with the given mean.

func (s *service) steady(mean time.Duration) time.Duration {
	return time.Duration(float64(mean) * (0.95 + s.draw((*rand.Rand).Float64)/10))
}

func (s *service) exponential(mean time.Duration) time.Duration {
	return time.Duration(float64(mean) * s.draw((*rand.Rand).ExpFloat64))
}

func (s *service) longTailed(mean time.Duration) time.Duration {
	return time.Duration(float64(mean) * math.Exp(s.draw((*rand.Rand).NormFloat64)-0.5))
}

// pool returns work that needs one of some connections.
func pool(size int, takes func() time.Duration) func() {
	busy := make(chan struct{}, size)
	return func() {
		busy <- struct{}{}
		time.Sleep(takes())
		<-busy
	}
}

func sleep(d time.Duration) func() { return func() { time.Sleep(d) } }

type result struct {
	flow
	sent, took time.Duration
	shed       bool
}

type results []result

func (rs results) where(keep func(result) bool) results {
	return slices.DeleteFunc(slices.Clone(rs), func(r result) bool { return !keep(r) })
}

// between returns the requests that were sent between two times, in seconds.
func (rs results) between(from, to float64) results {
	return rs.where(func(r result) bool { return r.sent.Seconds() >= from && r.sent.Seconds() < to })
}

func (rs results) served() results { return rs.where(func(r result) bool { return !r.shed }) }
func (rs results) shed() results   { return rs.where(func(r result) bool { return r.shed }) }

func (rs results) shareServed() float64 { return float64(len(rs.served())) / float64(len(rs)) }

func (rs results) p99() time.Duration {
	var times []time.Duration
	for _, r := range rs {
		times = append(times, r.took)
	}
	slices.Sort(times)
	return times[len(times)*99/100]
}
