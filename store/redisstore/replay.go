package redisstore

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/store"
)

// A store remembers its latest Resets, to make them again after a loss of data.
const (
	resetLife = time.Hour
	maxResets = 1024

	replaysAtOnce = 8
)

type resets struct {
	mu   sync.Mutex
	made []reset // oldest first
}

type reset struct {
	rule  string
	key   store.Digest
	at    int64 // on Redis's clock
	noted time.Time
}

// recent adds the given Resets, and returns all that are remembered.
func (r *resets) recent(more ...reset) []reset {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.made = append(r.made, more...)
	for len(r.made) > maxResets || len(r.made) > 0 && time.Since(r.made[0].noted) > resetLife {
		r.made = r.made[1:]
	}
	return r.made
}

// replayResets makes a lost session's Resets again, and reports whether there were any.
func (s *Store) replayResets(ss *session) (bool, error) {
	lost := slices.DeleteFunc(slices.Clone(s.resets.recent()), func(r reset) bool { return s.sessionOf(tagOf(r.key)).tag != ss.tag })
	if len(lost) == 0 {
		return false, nil
	}
	var replaying sync.WaitGroup
	errs := make([]error, replaysAtOnce)
	for i := range errs {
		replaying.Go(func() {
			for j := i; j < len(lost) && errs[i] == nil; j += replaysAtOnce {
				_, _, errs[i] = s.resetRecord(context.Background(), lost[j])
			}
		})
	}
	replaying.Wait()
	if err := errors.Join(errs...); err != nil {
		return false, err
	}
	// The fleet's keys may be on a server that is down. The tombstones hold without them.
	go func() {
		for _, r := range lost {
			if s.fleet.announceReset(context.Background(), r) != nil {
				return
			}
		}
	}()
	return true, nil
}
