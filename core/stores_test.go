package core_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/memstore"
	"github.com/weir/weir/store/redisstore"
)

// A check is a test that must hold whatever the limiter's store is.
type check func(t *testing.T, lim *core.Limiter)

// onFakeTime runs a check on the memory store, and on a store that the limiter
// must treat as shared.
func onFakeTime(t *testing.T, c check) {
	t.Helper()
	t.Run("memory", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { c(t, newLimiter(t)) })
	})
	t.Run("shared", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { c(t, newLimiter(t, core.WithStore(newFaultyStore()))) })
	})
}

// onEveryStore adds a real Redis, for a check that needs no time to pass.
func onEveryStore(t *testing.T, c check) {
	t.Helper()
	onFakeTime(t, c)
	t.Run("redis", func(t *testing.T) { c(t, onRedis(t, redistest.Start(t).Client(), "test")) })
}

// onRedis has a timeout that a busy machine does not reach.
func onRedis(t *testing.T, client redis.UniversalClient, namespace string) *core.Limiter {
	t.Helper()
	return newLimiter(t, core.WithStore(redisstore.New(client, namespace)), core.WithTimeout(10*time.Second))
}

// withFaults runs f on fake time, with a store that it can break.
func withFaults(t *testing.T, f func(*testing.T, *core.Limiter, *faultyStore), opts ...core.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := newFaultyStore()
		f(t, newLimiter(t, append(opts, core.WithStore(s))...), s)
	})
}

func newLimiter(t *testing.T, opts ...core.Option) *core.Limiter {
	t.Helper()
	log := new(logBook)
	log.Handler = slog.NewTextHandler(log, nil)
	lim := core.New(append(opts, core.WithLogger(slog.New(log)))...)
	t.Cleanup(func() { must(t, lim.Close()) })
	return lim
}

// A logBook is a handler that keeps its lines.
type logBook struct {
	slog.Handler
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBook) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func wantLogged(t *testing.T, lim *core.Limiter, text string, times int) {
	t.Helper()
	b := sibling.Of(lim).Logger().Handler().(*logBook)
	b.mu.Lock()
	defer b.mu.Unlock()
	if got := strings.Count(b.text.String(), text); got != times {
		t.Errorf("%q was logged %d times, want %d, in:\n%.2000s", text, got, times, &b.text)
	}
}

var errDown = errors.New("connection refused")

// A faultyStore is a memory store that fails or hangs on demand.
type faultyStore struct {
	store.Store
	down, hung atomic.Bool
	brokenRule atomic.Value // string: only this rule's charges fail
	calls      atomic.Int64
	members    sync.Map // of *store.Member
}

func newFaultyStore() *faultyStore { return &faultyStore{Store: memstore.New()} }

func (s *faultyStore) Apply(ctx context.Context, op store.Op, charges []store.Charge) error {
	s.calls.Add(1)
	if s.hung.Load() {
		<-ctx.Done()
		return ctx.Err()
	}
	if s.down.Load() {
		return errDown
	}
	broken := func(ch store.Charge) bool { return s.brokenRule.Load() == ch.Rule }
	sound := slices.DeleteFunc(slices.Clone(charges), broken)
	err := s.Store.Apply(ctx, op, sound)
	for i := range charges {
		if broken(charges[i]) {
			charges[i].Result = store.Result{Err: errDown}
		} else {
			charges[i], sound = sound[0], sound[1:]
		}
	}
	return err
}

func (s *faultyStore) Reset(ctx context.Context, rule, key string) (bool, error) {
	if s.down.Load() {
		return false, errDown
	}
	return s.Store.Reset(ctx, rule, key)
}

// Join makes the store a fleet that shares records, and does not count its members.
func (s *faultyStore) Join(ctx context.Context, m store.Member) {
	s.members.Store(&m, nil)
	m.Synced(0, nil)
	<-ctx.Done()
}

func (s *faultyStore) Publish(_ context.Context, r store.Record) error {
	for m := range s.members.Range {
		m.(*store.Member).Changed(r)
	}
	return nil
}

// A remoteStore is a faultyStore that knows when it is down.
type remoteStore struct{ *faultyStore }

func (s remoteStore) ApplyWithin(ctx context.Context, timeout time.Duration, op store.Op, charges []store.Charge) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return s.Apply(ctx, op, charges)
}

func (s remoteStore) Ping(ctx context.Context) error { return s.Apply(ctx, store.Peek, nil) }

func (s remoteStore) Healthy() bool { return !s.down.Load() }
