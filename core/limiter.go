package core

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/overrides"
	"github.com/weir/weir/internal/waiters"
	"github.com/weir/weir/internal/watch"
	"github.com/weir/weir/internal/work"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/memstore"
)

// A Limiter holds a store and the rules that count in it. A program usually has
// one. It is safe for concurrent use.
type Limiter struct {
	ledger    *ledger.Ledger
	overrides *overrides.Table
	log       *slog.Logger
	failure   Failure

	attempts   sync.Pool
	stripes    int
	nextStripe atomic.Uint32
	hooks      watch.List[Refusal]
	watch      watch.Hooks
	pause      *rule
	waiters    waiters.Lines
	work       work.Tracker

	reloadFailures atomic.Uint64

	mu       sync.RWMutex
	rules    map[string]*rule
	policies [][]*rule
}

// An Option configures [New].
type Option func(*options)

type options struct {
	store     store.Store
	log       *slog.Logger
	timeout   time.Duration
	failure   Failure
	instances int
	reserves  bool
}

// WithStore sets where the limiter counts. The default is memstore.New().
func WithStore(s store.Store) Option { return func(o *options) { o.store = s } }

// WithLogger sets where mistakes and outages are logged. The default is slog.Default().
func WithLogger(log *slog.Logger) Option { return func(o *options) { o.log = log } }

// WithTimeout sets how long the store has to answer a request. Time that this process
// itself loses is not counted. The default is 250 ms.
func WithTimeout(d time.Duration) Option { return func(o *options) { o.timeout = d } }

// WithFailure sets what happens while the store is down. The default is [FailLocal].
func WithFailure(f Failure) Option { return func(o *options) { o.failure = f } }

// WithInstances gives the size of the fleet until the store has told it, for an
// instance that starts during an outage. The default is 1.
func WithInstances(n int) Option { return func(o *options) { o.instances = n } }

// WithReserves has busy keys decided in this process, from allowance that it takes
// from Redis ahead of need. No limit is ever exceeded, but Remaining is less exact,
// and allowance may return a 32nd of the window late. Give it to every instance.
// On the memory store it changes nothing.
func WithReserves() Option { return func(o *options) { o.reserves = true } }

// New returns a limiter, and panics on an option that makes no sense.
//
// With a store that shares overrides, New waits for them. It gives up
// after a few seconds without an answer, and so succeeds while the store is down.
func New(opts ...Option) *Limiter {
	o := options{store: memstore.New(), log: slog.Default(), timeout: 250 * time.Millisecond, failure: FailLocal, instances: 1}
	for _, opt := range opts {
		if opt == nil {
			panic("weir: an option is nil; leave it out")
		}
		opt(&o)
	}
	switch {
	case o.store == nil:
		panic("weir: WithStore got nil; leave it out to count in memory")
	case o.log == nil:
		panic("weir: WithLogger got nil; to log nothing use slog.New(slog.DiscardHandler)")
	case o.timeout < minSpan:
		panic(fmt.Sprintf("weir: the timeout must be at least %v, got %v; give it a unit, as in 250*time.Millisecond", minSpan, o.timeout))
	case o.failure < FailLocal || o.failure > FailClosed:
		panic(fmt.Sprintf("weir: failure mode %d is unknown; use FailLocal, FailOpen or FailClosed", o.failure))
	case o.instances < 1:
		panic(fmt.Sprintf("weir: WithInstances needs 1 or more, got %d", o.instances))
	}
	l := &Limiter{
		log:     o.log,
		failure: o.failure,
		stripes: 1 << bits.Len(uint(4*runtime.GOMAXPROCS(0)-1)),
		rules:   map[string]*rule{},
	}
	l.attempts.New = func() any { return &attempt{stripe: int(l.nextStripe.Add(1)) % l.stripes} }
	l.pause = l.compile(Rule{Name: pauseRule, Hidden: true, Failure: FailLocal})
	l.overrides = overrides.NewTable(o.log, l.waiters.ReleaseAll)
	l.ledger = ledger.New(o.store, ledger.Config{
		Log: o.log, Timeout: o.timeout, Instances: o.instances, Reserves: o.reserves,
		Rules: l.ruleNames, Record: l.overrides.Apply, Wake: l.waiters.ReleaseAll, Settling: l.watch.Settled,
	})
	l.waiters.Ledger = l.ledger
	l.work = work.Tracker{Ledger: l.ledger, Waiters: &l.waiters, Log: o.log, Settles: func(name string) bool {
		r, err := l.findRule(name)
		return err == nil && r.Settle != nil
	}}
	l.overrides.Connect(l.ledger)
	return l
}

func (l *Limiter) ruleNames() []string {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return slices.Sorted(maps.Keys(l.rules))
}

// Ping makes a real charge in the store, and so finds a wrong password or a
// missing permission. It waits until ctx ends, or five seconds.
func (l *Limiter) Ping(ctx context.Context) error {
	return unavailable(l.ledger.Ping(ctx, pauseRule))
}

// unavailable wraps an error of the store for the caller.
func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// Close sends a shared store what it is still owed, and takes the limiter out of its
// fleet. Later requests follow the failure mode, and are logged. Close does not close a Redis client,
// and does nothing on the memory store.
func (l *Limiter) Close() error { return unavailable(l.ledger.Close()) }
