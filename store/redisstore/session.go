package redisstore

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/store"
)

const (
	sessionLife = 10 * time.Minute // LIFE in lua/main.lua

	// witnessInterval is how often an idle instance checks for a loss of data.
	witnessInterval = time.Second
)

var errLost = fmt.Errorf("redisstore: %w", store.ErrLost)

// A session is what this store keeps in one hash tag to make its calls safe to
// repeat, and to notice a loss of data. lua/main.lua is the other side.
//
// Its witness is a key that counts the scripts that have run. Each script in flight
// has a slot: a key that holds the number and reply of that slot's latest script.
// A loss ends the session, so that all which was sent in it stays refused.
type session struct {
	tag     int
	witness string
	lostAt  time.Time    // when the loss before this session was found
	count   atomic.Int64 // the highest that the witness has shown

	replacing sync.Mutex

	mu      sync.Mutex
	number  int64 // of the latest script
	slots   []string
	free    []string
	used    time.Time // when a script last took a slot
	watched time.Time // when this process last wanted one; on the wall clock, which runs while it is suspended
	retired bool
}

// newSession names its keys with an @, which no escaped rule's name has.
func (s *Store) newSession(tag int, lostAt time.Time) *session {
	return &session{tag: tag, witness: s.names.prefixes[tag] + "@" + rand.Text()[:16], lostAt: lostAt}
}

func (s *Store) sessionOf(tag int) *session {
	if !s.sharded.Load() {
		tag = fleetTag
	}
	return s.sessions[tag].Load()
}

// acquire returns a slot and the next number, unless the session is retired.
func (ss *session) acquire(now time.Time) (slot string, number int64, ok bool) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if ss.retired {
		return "", 0, false
	}
	ss.watch(now)
	if last := len(ss.free) - 1; last >= 0 {
		slot, ss.free = ss.free[last], ss.free[:last]
	} else {
		slot = ss.witness + ":" + strconv.Itoa(len(ss.slots))
		ss.slots = append(ss.slots, slot)
	}
	ss.number, ss.used = ss.number+1, now
	return slot, ss.number, true
}

func (ss *session) release(slot string) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.free = append(ss.free, slot)
}

// watch forgets a witness that may have expired because nobody used it. It needs ss.mu.
func (ss *session) watch(now time.Time) {
	if now = now.Round(0); now.Sub(ss.watched) > sessionLife-time.Minute {
		ss.count.Store(0)
	}
	ss.watched = now
}

// isDue reports whether the witness should be looked at. One that is not there yet is
// made, so that a credit's id is never taken to a server that has lost data unseen.
func (ss *session) isDue(now time.Time) bool {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.watch(now)
	return now.Sub(ss.used) >= witnessInterval
}

func (ss *session) acknowledge(count int64) {
	for seen := ss.count.Load(); count > seen && !ss.count.CompareAndSwap(seen, count); {
		seen = ss.count.Load()
	}
}

// retire returns the session's keys, or none while a script still needs one.
func (ss *session) retire() (keys []string, idle bool) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.retired = true
	if idle = len(ss.free) == len(ss.slots); idle && len(ss.slots) > 0 {
		keys = append(slices.Clone(ss.slots), ss.witness)
	}
	return keys, idle
}

// lose replaces a session whose witness has shown a loss, and returns the error
// for the calls that found it. The Resets go first, so that no refill undoes one.
func (s *Store) lose(ss *session) error {
	ss.replacing.Lock()
	defer ss.replacing.Unlock()
	if s.sessions[ss.tag].Load() != ss {
		return errLost
	}
	replayed, err := s.replayResets(ss)
	if err != nil {
		return err
	}
	if s.sessions[ss.tag].CompareAndSwap(ss, s.newSession(ss.tag, time.Now())) && replayed {
		go func() { _ = s.poll(context.Background(), ss.tag) }() // or a second loss might go unseen
	}
	return errLost
}

// endSessions removes this store's keys from Redis, as far as ctx allows. The rest expire.
func (s *Store) endSessions(ctx context.Context) {
	var names [][]string
	for tag := range s.sessions {
		ss := s.sessions[tag].Load()
		if !s.sessions[tag].CompareAndSwap(ss, s.newSession(tag, ss.lostAt)) {
			continue
		}
		keys, idle := ss.retire()
		for ; !idle && ctx.Err() == nil; keys, idle = ss.retire() {
			pause(ctx, time.Millisecond)
		}
		if keys != nil {
			names = append(names, keys)
		}
	}
	for _, keys := range names {
		_, _ = command(ctx, s, func(ctx context.Context) (int64, error) { return s.client.Del(ctx, keys...).Result() })
	}
}
