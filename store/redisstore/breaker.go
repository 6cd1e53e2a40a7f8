package redisstore

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/store"
)

const failuresToOpen = 3 // calls in a row

var errOpen = errors.New("redisstore: not calling Redis, since its last calls failed")

// A breaker keeps callers from waiting for a server that is down. Any call that
// succeeds closes it, and while it is open only polls are made.
type breaker struct {
	failures    atomic.Int32
	cause       atomic.Pointer[error] // what callers get while it is open
	probing     atomic.Bool
	swept       atomic.Bool // during this outage
	unreachable atomic.Bool // the last probe could not dial the server
}

func (b *breaker) isOpen() bool { return b.failures.Load() >= failuresToOpen }

func (l *lane) refusal(c *call) error {
	if !l.isOpen() || isPoll(c) {
		return nil
	}
	l.probe(c.tag)
	return *l.cause.Load()
}

// speaksAgainst reports whether an error is the whole server's, and not that of a
// moving slot or of one command.
func speaksAgainst(err error) bool { return !redis.IsTryAgainError(err) && !isDenied(err) }

// judge takes in how a flight ended. It needs l.mu.
func (l *lane) judge(err error) {
	if err == nil || !speaksAgainst(err) {
		l.failures.Store(0)
		l.swept.Store(false)
		l.unreachable.Store(false)
		return
	}
	if errors.Is(err, errOpen) {
		return
	}
	cause := fmt.Errorf("%w: %w", errOpen, err)
	failures := min(l.failures.Load()+1, failuresToOpen)
	if errors.Is(err, store.ErrSetup) {
		cause, failures = err, failuresToOpen
	} else if l.fastest.Load() == 0 {
		failures = failuresToOpen // or more callers would wait out a first connection's time
	}
	l.cause.Store(&cause)
	if l.failures.Store(failures); l.isOpen() {
		l.drop(cause, func(*batch) bool { return true })
	}
}
