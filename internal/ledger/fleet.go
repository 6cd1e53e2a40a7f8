package ledger

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/store"
)

// firstContact is the least that New gives a Recoverable store, which must first connect.
const firstContact = 3 * time.Second

// fleet is what this instance knows of the others.
type fleet struct {
	instances atomic.Int64
	sharing   atomic.Pointer[map[string]int] // how many have each rule
	leave     func()

	warned bool // of a poll that fails
}

// instancesOf returns k for a rule. One that the store has not heard of yet is
// taken to be on every instance.
func (s *shared) instancesOf(rule string) int {
	if sharing := s.fleet.sharing.Load(); sharing != nil && (*sharing)[rule] > 0 {
		return (*sharing)[rule]
	}
	return int(s.fleet.instances.Load())
}

// join makes the limiter a member of its store's fleet, if that has one. It waits
// for the records for as long as they keep coming, so that no request passes a block.
func (s *shared) join() {
	fleet, ok := s.store.(store.Fleet)
	if !ok {
		return
	}
	var records atomic.Int64
	synced := make(chan struct{})
	syncedOnce := sync.OnceFunc(func() { close(synced) })
	member := store.Member{
		Changed: func(r store.Record) {
			records.Add(1)
			s.Record(r)
		},
		WasReset: func(rule string, key store.Digest) {
			s.forget(rule, key)
			s.Wake()
		},
		Recalled: s.recalled,
		Rules:    s.Rules,
		Sharing:  func(instances map[string]int) { s.fleet.sharing.Store(&instances) },
		Synced: func(instances int, err error) {
			s.synced(instances, err)
			syncedOnce()
		},
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { fleet.Join(ctx, member) })
	s.fleet.leave = func() {
		cancel()
		running.Wait()
	}
	patience := s.Timeout
	if s.recoverable != nil {
		patience = max(patience, firstContact)
	}
	for seen := int64(-1); seen < records.Load(); {
		seen = records.Load()
		select {
		case <-synced:
			return
		case <-time.After(patience):
		}
	}
}

// synced follows each poll of the fleet.
func (s *shared) synced(instances int, err error) {
	h, now := &s.health, s.now()
	h.mu.Lock()
	if err == nil {
		h.unheard = 0
	} else if h.unheard == 0 {
		h.unheard = now
	}
	unheard := h.unheard
	h.mu.Unlock()
	switch {
	case err == nil:
		if instances > 0 {
			s.fleet.instances.Store(int64(instances))
		}
		s.fleet.warned = false
		s.succeeded()
	case errors.Is(err, store.ErrSetup):
		s.logFault(err)
	case !s.fleet.warned && !h.degraded.Load() && now-unheard > span(adminTimeout):
		s.fleet.warned = true
		s.Log.Warn("weir: cannot read overrides from the store; the last known stay in force", "error", err)
	}
	s.lock()
	defer s.unlock()
	for i := range s.book.pages {
		s.noteLoss(store.Digest{byte(i)})
	}
}

// ErrNoFleet is the error for a change that could reach this instance only.
var ErrNoFleet = errors.New("the store is no store.Fleet, so an override would reach this instance only; " +
	"if you wrap the Redis store, embed *redisstore.Store rather than store.Store, and for one instance use Limiter.Configure")

// Publish replaces the record with r's ID on every instance. Config.Record has
// had it on return.
func (l *Ledger) Publish(ctx context.Context, r store.Record) error {
	if l.shared == nil {
		return l.neighbours.update(r.ID, func(store.Record) (store.Record, error) { return r, nil })
	}
	fleet, ok := l.shared.store.(store.Fleet)
	if !ok {
		return ErrNoFleet
	}
	return l.administer(ctx, func(ctx context.Context, _ store.Store) error { return fleet.Publish(ctx, r) })
}

// Update is that of a [store.Updater]. Any other store gets what change makes of known.
func (l *Ledger) Update(ctx context.Context, known store.Record, change func(store.Record) (store.Record, error)) error {
	if l.shared == nil {
		return l.neighbours.update(known.ID, change)
	}
	if updater, ok := l.shared.store.(store.Updater); ok {
		return l.administer(ctx, func(ctx context.Context, _ store.Store) error { return updater.Update(ctx, known.ID, change) })
	}
	next, err := change(known)
	if err != nil {
		return err
	}
	return l.Publish(ctx, next)
}

// Board returns the store if it is a [store.Board], and whether the ledger may still use it.
func (l *Ledger) Board() (board store.Board, open bool) {
	if l.shared == nil {
		return nil, true
	}
	board, _ = l.shared.store.(store.Board)
	return board, !l.shared.closed.Load()
}

// Reset forgets a key's counters and ban on every instance, and reports whether
// there were any.
func (l *Ledger) Reset(ctx context.Context, rule, key string, t Terms) (found bool, err error) {
	defer l.config.Wake()
	forget := func() bool { return l.shared != nil && l.shared.forget(rule, store.DigestOf(key)) }
	err = l.administer(ctx, func(ctx context.Context, s store.Store) error {
		found = t.Instance && forget()
		had, err := s.Reset(ctx, rule, key)
		// After an error this instance forgets nothing, and so stays in step with the others.
		found = err == nil && !t.Instance && forget() || had || found
		return err
	})
	return found, err
}

// forget drops what this instance holds of a rule and key, and reports whether
// any of it was unknown to the store.
func (s *shared) forget(rule string, key store.Digest) bool {
	found, _ := s.local.Reset(context.Background(), rule, localKey(key)) // never fails
	now := s.lock()
	defer s.unlock()
	return s.book.forget(rule, key, now) || found
}
