package redisstore

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/store"
)

const (
	maxFlights     = 8
	maxBatchWeight = 256     // blocks Redis for a few milliseconds
	maxWaiting     = 1 << 16 // callers in one lane's queue
)

var errBacklog = fmt.Errorf("redisstore: %w: the limit is %d for each server", store.ErrBacklog, maxWaiting)

// A lane is the calls for one server: a queue of batches, those in flight, and a
// breaker. It only groups them, and the client routes them. It has goroutines only
// while it has work.
type lane struct {
	store *Store
	node  *redis.Client // nil if the server is not known
	breaker

	detourFrom *redis.Client // see seekSuccessor

	fastest atomic.Int64 // round trip; 0 until the server has answered

	mu       sync.Mutex
	queue    []*batch
	flights  []*batch
	pilots   int // goroutines that fly batches, or are about to
	waiting  int
	watching bool
	heard    bool // a batch has landed with an answer since the last tick
	quick    bool // the last one came from nearby, for a lone caller
}

// do returns a nil error once c has its reply or error. With another error, it
// returns c's batch if c may have been sent.
func (l *lane) do(ctx context.Context, timeout time.Duration, c *call) (*batch, error) {
	if err := l.refusal(c); err != nil {
		return nil, err
	}
	l.mu.Lock()
	if l.pilots == 0 && l.canFlyInline(ctx) {
		b := newBatch(timeout, 1)
		b.calls, l.pilots = append(b.calls, c), 1
		l.takeOff(b)
		l.mu.Unlock()
		l.flyInline(b)
		return l.wait(ctx, b, c)
	}
	b, err := l.enqueue(timeout, c)
	l.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return l.wait(ctx, b, c)
}

// post queues a call that nobody waits for.
func (l *lane) post(timeout time.Duration, c *call) (*batch, error) {
	if err := l.refusal(c); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.enqueue(timeout, c)
}

func (l *lane) wait(ctx context.Context, b *batch, c *call) (*batch, error) {
	err := b.await(ctx)
	switch {
	case c.answered.Load():
		return nil, nil
	case err == nil:
		return b, b.cause
	case l.leave(b, c):
		return nil, err
	}
	return b, err
}

// enqueue needs l.mu.
func (l *lane) enqueue(timeout time.Duration, c *call) (*batch, error) {
	if l.waiting >= maxWaiting {
		return nil, errBacklog
	}
	var b *batch
	if len(l.queue) > 0 {
		b = l.queue[len(l.queue)-1]
	}
	// A batch that has waited for a silent server has less of its time left.
	if b == nil || b.weight+c.weight > maxBatchWeight || (timeout-b.timeout).Abs() > timeout/16 || b.waited.unanswered > timeout/8 {
		b = newBatch(timeout, 32)
		l.queue = append(l.queue, b)
		l.watch()
	}
	b.calls, b.weight = append(b.calls, c), b.weight+c.weight
	l.waiting++
	if l.pilots < l.usualFlights() {
		l.addPilot()
	}
	return b, nil
}

// usualFlights is two, which keeps both Redis and this process busy. A sharded
// store has other servers for that, and needs large batches to split by tag. A few
// callers of a server next door wait less than a script of their own would cost.
// It needs l.mu.
func (l *lane) usualFlights() int {
	const few, nextDoor = 32, 200 * time.Microsecond
	if fastest := time.Duration(l.fastest.Load()); l.store.sharded.Load() || l.waiting < few && 0 < fastest && fastest < nextDoor {
		return 1
	}
	return 2
}

// leave takes a call out of its batch, unless that has left the queue.
func (l *lane) leave(b *batch, c *call) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if b.flying || b.Err() != nil {
		return false
	}
	i := slices.Index(b.calls, c)
	b.calls, b.weight = slices.Delete(b.calls, i, i+1), b.weight-c.weight
	l.waiting--
	return true
}

// drop ends the queued batches that pick selects. It needs l.mu.
func (l *lane) drop(err error, pick func(*batch) bool) {
	l.queue = slices.DeleteFunc(l.queue, func(b *batch) bool {
		if !pick(b) {
			return false
		}
		l.waiting -= len(b.calls)
		l.store.end(b, err)
		return true
	})
}
