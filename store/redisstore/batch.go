package redisstore

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A batch is calls that are sent together, and share a timeout.
//
// It is also the context of its commands. go-redis asks a context for Done when
// it waits for a connection or a retry, and so tells that nothing is on the wire.
type batch struct {
	timeout time.Duration
	done    chan struct{}

	// These are set before done is closed, if some calls are in doubt.
	cause    error
	resolved chan struct{}

	// The lane's lock guards these. calls changes no more once the batch flies.
	calls   []*call
	weight  int
	flying  bool
	tookOff time.Time
	waited  waited

	onWire, written, heard atomic.Bool // the last two since the last tick

	mu        sync.Mutex
	scripts   []*script
	ended     bool
	wroteAt   time.Time
	roundTrip time.Duration // 0 until Redis has answered
}

func newBatch(timeout time.Duration, room int) *batch {
	return &batch{timeout: timeout, calls: make([]*call, 0, room), done: make(chan struct{})}
}

// Deadline implements [context.Context].
func (*batch) Deadline() (time.Time, bool) { return time.Time{}, false }

// Value implements [context.Context].
func (*batch) Value(any) any { return nil }

// Done implements [context.Context].
func (b *batch) Done() <-chan struct{} {
	b.onWire.Store(false)
	return b.done
}

// Err implements [context.Context].
func (b *batch) Err() error {
	select {
	case <-b.done:
		return context.Canceled
	default:
		return nil
	}
}

func (b *batch) await(ctx context.Context) error {
	cancelled := ctx.Done()
	if cancelled == nil {
		<-b.done
		return nil
	}
	select {
	case <-b.done:
		return nil
	case <-cancelled:
		return ctx.Err()
	}
}

// noteWrite needs b.mu.
func (b *batch) noteWrite() {
	b.wroteAt = time.Now()
	b.onWire.Store(true)
	b.written.Store(true)
}

// noteReturn needs b.mu.
func (b *batch) noteReturn(heard bool) {
	if b.onWire.Store(false); heard {
		b.roundTrip = max(time.Since(b.wroteAt), 1)
		b.heard.Store(true)
	}
}

// prepare makes the batch's scripts: one, or on a sharded store one for each tag.
func (s *Store) prepare(b *batch) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended {
		return
	}
	var byTag [len(tags)][]*call
	if !s.sharded.Load() || len(b.calls) == 1 {
		byTag[0] = b.calls
	} else {
		for _, c := range b.calls {
			byTag[c.tag] = append(byTag[c.tag], c)
		}
	}
	for _, calls := range byTag {
		if len(calls) == 0 {
			continue
		}
		if sc := s.newScript(b, calls); sc != nil {
			b.scripts = append(b.scripts, sc)
		}
	}
}

func (b *batch) unanswered() (scripts []*script) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, sc := range b.scripts {
		if !sc.answered {
			scripts = append(scripts, sc)
		}
	}
	return scripts
}

// end lets the callers go. Those without an answer get err, and are in doubt if
// their script may have run. Whatever go-redis writes from now on is a fence.
func (s *Store) end(b *batch, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ended = true
	for i := 0; b.scripts == nil && i < len(b.calls); i++ {
		if c := b.calls[i]; !c.answered.Load() {
			c.fail(err)
		}
	}
	for _, sc := range b.scripts {
		switch {
		case sc.answered:
		case !sc.mayHaveChanged():
			sc.conclude(err)
		case b.resolved == nil:
			b.cause, b.resolved = err, make(chan struct{})
			go s.resolve(b)
		}
	}
	close(b.done)
}
