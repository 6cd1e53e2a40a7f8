package redisstore

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/sony/gobreaker/v2"
)

const (
	failuresToOpen = 3 // calls in a row
	cooldown       = 200 * time.Millisecond
)

func newLane(s *Store, client redis.UniversalClient) *lane {
	l := &lane{store: s, client: client}
	// A client that sets no deadlines of its own would inherit ours from a shared connection.
	if node, ok := client.(*redis.Client); ok && node.Options().ReadTimeout >= 0 && node.Options().WriteTimeout >= 0 {
		o := node.Options()
		l.node = node
		l.bounded = o.OnConnect == nil && o.Limiter == nil && o.CredentialsProvider == nil &&
			o.CredentialsProviderContext == nil && o.StreamingCredentialsProvider == nil
	}
	l.cause.Store(&errNotSent)
	l.breaker = gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:     cooldown,
		ReadyToTrip: func(c gobreaker.Counts) bool { return c.ConsecutiveFailures >= failuresToOpen },
		OnStateChange: func(_ string, _, to gobreaker.State) {
			if l.open.Store(to != gobreaker.StateClosed); to == gobreaker.StateClosed {
				l.swept.Store(false)
			}
		},
	})
	return l
}

// fly makes one call to the server, through the breaker, and gives each of the
// calls its reply or error. If abandon is not nil and the timeout passes first,
// abandon is called then, and fly returns false whenever the call does end.
func (l *lane) fly(timeout time.Duration, calls []*call, abandon func()) (inTime bool) {
	leave, err := l.breaker.Allow()
	if err != nil {
		for _, c := range calls {
			c.err = *l.cause.Load()
		}
		return true
	}
	if abandon != nil {
		// The callers may have spent most of their time on another server. They
		// leave when it is up, and this one is judged by the whole timeout.
		timeout = max(timeout, time.Duration(l.store.timeout.Load()))
	}
	start := time.Now()
	note := func(err error) {
		l.store.metrics.observe(time.Since(start), len(calls), err)
		l.store.noteOutcome(err)
		if l.failed.Store(err != nil); err != nil {
			l.cause.Store(new(fmt.Errorf("%w, since its last calls failed: %w", errNotSent, err)))
		}
		leave(err)
	}
	ctx, cancel := context.WithDeadline(context.Background(), start.Add(timeout))
	defer cancel()
	stop := func() bool { return true }
	if abandon != nil {
		stop = context.AfterFunc(ctx, func() {
			note(errTimeout)
			abandon()
		})
	}
	err = l.store.run(ctx, l.timed(timeout), calls)
	if inTime = stop(); inTime {
		note(err)
	}
	return inTime
}

func (l *lane) healthy() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.open.Load() && !l.failed.Load() && time.Since(l.lastFull) > time.Second
}
