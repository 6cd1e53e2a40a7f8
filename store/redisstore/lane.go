package redisstore

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/sony/gobreaker/v2"

	"github.com/weir/weir/store"
)

const (
	// A batch that has queued for slowFlight gets a flight of its own, up to maxFlights.
	maxFlights = 8
	slowFlight = 5 * time.Millisecond

	maxBatchCharges = 256     // blocks Redis for about a millisecond
	maxWaiting      = 1 << 14 // callers in one lane's queue
)

var (
	errTimeout   = errors.New("redisstore: Redis did not answer in time")
	errNotSent   = errors.New("redisstore: not calling Redis")
	errQueueFull = fmt.Errorf("%w, since %d decisions are waiting for it", errNotSent, maxWaiting)
)

// A lane is the way to one server: a queue of batches, and a breaker. It has
// goroutines only while it has work.
type lane struct {
	store   *Store
	client  redis.UniversalClient
	node    *redis.Client // the client, if its sockets can be given deadlines
	bounded bool          // and nothing else in it can outlast a deadline

	breaker      *gobreaker.TwoStepCircuitBreaker[struct{}]
	open, failed atomic.Bool // the breaker is not closed; the last call failed
	probing      atomic.Bool
	swept        atomic.Bool           // during this outage
	cause        atomic.Pointer[error] // what callers get while it is open

	mu       sync.Mutex
	queue    []*batch
	waiting  int
	flights  int
	lastFull time.Time
}

// A batch is calls that are sent together and share a deadline, so that they
// need one timer between them.
type batch struct {
	calls    []*call
	charges  int
	timeout  time.Duration
	deadline time.Time
	timer    *time.Timer

	end      sync.Once
	done     chan struct{}
	timedOut bool // the calls have no answer, and may still be written to
}

func (b *batch) finish(timedOut bool) {
	b.end.Do(func() {
		b.timedOut = timedOut
		close(b.done)
	})
}

func (b *batch) isLate() bool { return b.timeout-time.Until(b.deadline) > slowFlight }

// do returns nil once c has its reply or error.
func (l *lane) do(ctx context.Context, timeout time.Duration, c *call) error {
	if l.open.Load() {
		l.probe(c.tag)
		return *l.cause.Load()
	}
	if timeout <= 0 {
		return errTimeout
	}
	now := l.store.clock.Now()
	l.mu.Lock()
	if l.flights == 0 && l.canSendInline(ctx, now, timeout) {
		l.flights = 1
		l.mu.Unlock()
		defer l.land()
		l.fly(timeout, []*call{c}, nil)
		return nil
	}
	b, err := l.enqueue(now, timeout, c)
	l.mu.Unlock()
	if err != nil {
		return err
	}

	if cancelled := ctx.Done(); cancelled == nil {
		<-b.done
	} else {
		select {
		case <-b.done:
		case <-cancelled:
			if c.over = b.done; c.op != store.Settle {
				l.leave(b, c)
			}
			return ctx.Err()
		}
	}
	if b.timedOut {
		return errTimeout
	}
	return nil
}

// canSendInline reports whether a lone caller may make the call itself, which
// saves two goroutine switches. The timeout holds there too, but a cancellation
// is seen only once the call ends; so that must be soon.
func (l *lane) canSendInline(ctx context.Context, now time.Time, timeout time.Duration) bool {
	if !l.bounded || l.failed.Load() || timeout < time.Duration(l.store.timeout.Load())/2 {
		return false
	}
	if deadline, ok := ctx.Deadline(); ok && deadline.Sub(now) < timeout {
		return false
	}
	return timeout <= defaultTimeout && timeout > defaultTimeout/8 || ctx.Done() == nil
}

// enqueue needs l.mu.
func (l *lane) enqueue(now time.Time, timeout time.Duration, c *call) (*batch, error) {
	if l.waiting >= maxWaiting {
		l.lastFull = now
		return nil, errQueueFull
	}
	deadline := now.Add(timeout)
	var b *batch
	if len(l.queue) > 0 {
		b = l.queue[len(l.queue)-1]
	}
	if b == nil || b.charges+c.charges > maxBatchCharges || deadline.Sub(b.deadline).Abs() > timeout/16 {
		b = &batch{calls: make([]*call, 0, 32), timeout: timeout, deadline: deadline, done: make(chan struct{})}
		b.timer = time.AfterFunc(min(slowFlight, timeout), func() { l.watch(b) })
		l.queue = append(l.queue, b)
	}
	b.calls, b.charges = append(b.calls, c), b.charges+c.charges
	l.waiting++
	if l.flights < l.usualFlights() {
		l.flights++
		go l.drain()
	}
	return b, nil
}

// usualFlights is two, which keeps both Redis and this process busy. A sharded
// store has other servers for that, and needs large batches to split by tag.
func (l *lane) usualFlights() int {
	if l.store.sharded {
		return 1
	}
	return 2
}

// watch ends a batch at its deadline. Before that, it gives the batch a flight
// of its own if those ahead are slow, as on a half-dead connection or a long link.
func (l *lane) watch(b *batch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	left := time.Until(b.deadline)
	if left <= 0 {
		b.finish(true)
		return
	}
	if slices.Contains(l.queue, b) && l.flights < maxFlights {
		l.flights++
		go l.drain()
	}
	b.timer.Reset(left)
}

// leave takes a call out of its batch, unless that has left the queue.
func (l *lane) leave(b *batch, c *call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(b.calls, c); i >= 0 {
		b.calls, b.charges = slices.Delete(b.calls, i, i+1), b.charges-c.charges
		l.waiting--
	}
}

// land ends an inline flight, and sees to what has queued behind it.
func (l *lane) land() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) > 0 {
		go l.drain()
	} else {
		l.flights--
	}
}

// drain is one flight after another, until the queue is empty.
func (l *lane) drain() {
	for first := true; ; first = false {
		if !first {
			runtime.Gosched() // lets the callers that were just answered ask again
		}
		l.mu.Lock()
		if len(l.queue) == 0 || !first && l.flights > l.usualFlights() && !l.queue[0].isLate() {
			l.flights--
			l.mu.Unlock()
			return
		}
		b := l.queue[0]
		calls := b.calls
		b.calls, l.queue = nil, slices.Delete(l.queue, 0, 1)
		l.waiting -= len(calls)
		l.mu.Unlock()

		if len(calls) == 0 || time.Until(b.deadline) <= 0 {
			b.timer.Stop()
			b.finish(true)
			continue
		}
		// A call that outlives the timeout hands its place to a new goroutine.
		inTime := l.fly(b.timeout, calls, l.drain)
		b.timer.Stop()
		if b.finish(!inTime); !inTime {
			return
		}
	}
}
