package ledger

import (
	"context"
	"sync"
	"time"

	"github.com/weir/weir/store"
)

// join makes the limiter a member of its store's fleet, if that has one, and
// waits a little for the records.
func (l *Ledger) join() {
	fleet, ok := l.store.(store.Fleet)
	if !ok {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	first, synced := context.WithTimeout(ctx, l.config.Timeout)
	defer synced()
	var failingSince time.Time
	logged := false
	member := store.Member{
		Changed: l.config.Record,
		WasReset: func(rule string, key store.Digest) {
			l.resetLocal(rule, key)
			l.config.Wake()
		},
		Synced: func(instances int, err error) {
			synced()
			switch {
			case err == nil:
				l.instances.Store(int64(max(instances, 1)))
				l.shared.succeeded()
				failingSince, logged = time.Time{}, false
			case failingSince.IsZero():
				failingSince = time.Now()
			case !logged && !l.shared.degraded.Load() && time.Since(failingSince) > adminTimeout:
				logged = true
				l.config.Log.Warn("weir: cannot read overrides from the store; the last known stay in force", "error", err)
			}
		},
	}
	var running sync.WaitGroup
	running.Go(func() { fleet.Join(ctx, member) })
	l.shared.leave = func() {
		cancel()
		running.Wait()
	}
	<-first.Done()
}

// Publish replaces the record with r's ID on every instance. Config.Record has
// had it on return.
func (l *Ledger) Publish(ctx context.Context, r store.Record) error {
	fleet, ok := l.store.(store.Fleet)
	if !ok {
		l.config.Record(r)
		return nil
	}
	return l.administer(ctx, func(ctx context.Context) error { return fleet.Publish(ctx, r) })
}

// Reset forgets a key's counters and ban on every instance, and reports whether
// there were any.
func (l *Ledger) Reset(ctx context.Context, rule, key string, t Terms) (found bool, err error) {
	defer l.config.Wake()
	err = l.administer(ctx, func(ctx context.Context) error {
		found = l.shared != nil && t.Instance && l.resetLocal(rule, store.DigestOf(key))
		had, err := l.store.Reset(ctx, rule, key)
		if found = found || had; err != nil {
			return err // and this instance stays in step with the others
		}
		if l.shared != nil && !t.Instance && l.resetLocal(rule, store.DigestOf(key)) {
			found = true
		}
		return nil
	})
	return found, err
}

var globalDigest = store.DigestOf("")

// resetLocal forgets what this instance holds beside a shared store.
func (l *Ledger) resetLocal(rule string, digest store.Digest) (found bool) {
	l.shared.refusals.forget(refusedID{rule, digest})
	key := string(digest[:])
	if digest == globalDigest {
		key = ""
	}
	found, _ = l.local.Reset(context.Background(), rule, key) // never fails
	return found
}

// adminTimeout bounds the calls to the store that no request waits for.
const adminTimeout = 5 * time.Second

// administer makes such a call.
func (l *Ledger) administer(ctx context.Context, call func(context.Context) error) error {
	if l.shared != nil && l.shared.closed.Load() {
		return errClosed
	}
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	return call(ctx)
}
