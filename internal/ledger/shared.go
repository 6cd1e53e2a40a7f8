package ledger

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

// A sharedStore is a store outside this process, which can fail.
type sharedStore struct {
	store    store.Store
	remote   store.Remote // nil unless the store is one
	log      *slog.Logger
	clock    micros.Clock
	refusals refusalMemory
	closed   atomic.Bool
	leave    func()

	degraded atomic.Bool
	mu       sync.Mutex
	since    time.Time     // when this outage began
	failedAt time.Time     // its latest failure
	wasDown  bool          // the store has said so during it
	before   time.Duration // all earlier outages
}

func newSharedStore(s store.Store, log *slog.Logger) *sharedStore {
	remote, _ := s.(store.Remote)
	return &sharedStore{store: s, remote: remote, log: log, clock: micros.NewClock(), leave: func() {}}
}

var errClosed = errors.New("the limiter is closed")

// apply calls the store. Every charge that got no answer has its Err set, and
// the first is returned.
func (s *sharedStore) apply(ctx context.Context, timeout time.Duration, op store.Op, charges []store.Charge) error {
	var err error
	switch {
	case s.closed.Load() && op != store.Settle: // requests in flight may still finish
		err = errClosed
	case s.remote != nil:
		err = s.remote.ApplyWithin(ctx, timeout, op, charges)
	default:
		bounded, cancel := context.WithTimeout(ctx, timeout)
		err = s.store.Apply(bounded, op, charges)
		cancel()
	}
	first := err
	for i := range charges {
		switch {
		case err != nil && op == store.Settle:
			charges[i].Err = err
		case err != nil:
			charges[i].Result = store.Result{Err: err}
		case first == nil:
			first = charges[i].Err
		}
	}
	if first == nil {
		s.succeeded()
	} else if ctx.Err() == nil && !s.closed.Load() {
		s.failed(first)
	}
	return first
}

func (s *sharedStore) failed(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failedAt = time.Now()
	s.wasDown = s.wasDown || s.remote != nil && !s.remote.Healthy()
	if !s.degraded.Swap(true) {
		s.since = s.failedAt
		s.log.Warn("weir: the store is failing; deciding without it", "error", err)
	}
}

// succeeded ends an outage once all of the store works. Unless the store has
// said that it was down, that takes a second without a failure: one bad counter
// among good ones must not begin an outage with each request.
func (s *sharedStore) succeeded() {
	if !s.degraded.Load() || s.remote != nil && !s.remote.Healthy() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if (s.wasDown || time.Since(s.failedAt) >= time.Second) && s.degraded.Swap(false) {
		lasted := time.Since(s.since)
		s.before, s.wasDown = s.before+lasted, false
		s.log.Info("weir: the store has recovered", "after", lasted.Round(time.Millisecond))
	}
}

func (s *sharedStore) degradedTime() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.degraded.Load() {
		return s.before + time.Since(s.since)
	}
	return s.before
}
