package redisstore

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/ticks"
	"github.com/weir/weir/store"
)

const (
	probeInterval = 100 * time.Millisecond

	// sweepTimeout is long, so that a server that is only slow keeps its connections.
	sweepTimeout = 2 * time.Second
)

// A poll is a call without charges. It is a real write, and checks the witness.
func isPoll(c *call) bool { return c.charges == 0 }

func (s *Store) poll(ctx context.Context, tag int) error {
	c := &call{op: store.Peek, tag: tag}
	c.sharded = s.sharded.Load()
	if _, err := s.routes.of(tag).do(ctx, time.Duration(s.timeout.Load()), c); err != nil {
		return err
	}
	return c.err
}

// tend runs until ctx ends. It connects to each server ahead of the first request,
// probes those that have failed, and looks at the witnesses that are not in use.
func (s *Store) tend(ctx context.Context) {
	var polls sync.WaitGroup
	defer polls.Wait()
	var polling [len(tags)]atomic.Bool
	poll := func(tag int) {
		if !polling[tag].Swap(true) {
			polls.Go(func() {
				_ = s.poll(ctx, tag) // the lane and the session take in the outcome
				polling[tag].Store(false)
			})
		}
	}
	for ; ctx.Err() == nil; pause(ctx, probeInterval) {
		s.routes.refresh()
		for l, tag := range s.routes.all() {
			if l.failures.Load() > 0 {
				l.probe(tag)
			} else if l.fastest.Load() == 0 {
				poll(tag)
			}
		}
		now := time.Now()
		for tag := range tags {
			if ss := s.sessionOf(tag); ss.tag == tag && ss.isDue(now) && s.routes.of(tag).failures.Load() == 0 {
				poll(tag)
			}
		}
	}
}

// probe tries the server in the background, so that no request has to be the trial.
func (l *lane) probe(tag int) {
	if l.probing.Load() || l.probing.Swap(true) {
		return
	}
	go func() {
		defer l.probing.Store(false)
		next := time.Now().Add(probeInterval / 2)
		go l.store.routes.seekSuccessor(l, tag)
		if l.canDial() && errors.Is(l.store.poll(context.Background(), tag), errTimeout) && l.isOpen() && !l.swept.Swap(true) {
			l.sweep()
		}
		time.Sleep(time.Until(next))
	}()
}

// canDial tries a connection past the client's pool, if the pool would need one.
// A pool whose dials keep failing tries only once a second, and instances would
// then come back at different times.
func (l *lane) canDial() bool {
	if l.node == nil || l.node.PoolStats().IdleConns > 0 {
		l.unreachable.Store(false)
		return true
	}
	over, cancel := context.WithCancel(context.Background())
	cancel()
	if errors.Is(l.node.Time(over).Err(), redis.ErrClosed) { // does no I/O
		return true // the poll learns whether it is the client or only this node
	}
	ctx, cancel := ticks.WithTimeout(context.Background(), l.connectingTime(defaultTimeout))
	defer cancel()
	o := l.node.Options()
	conn, err := o.Dialer(ctx, o.Network, o.Addr)
	if l.unreachable.Store(err != nil); err == nil {
		_ = conn.Close() // nothing was written
	}
	return err == nil
}

// sweep tries every idle connection at once. After a failover behind one
// address all are half dead, and probes would use them up one by one.
func (l *lane) sweep() {
	if l.node == nil || !setsDeadlines(l.node) {
		return
	}
	for range l.node.PoolStats().IdleConns {
		go func() {
			ctx, cancel := context.WithTimeout(context.Background(), sweepTimeout)
			defer cancel()
			l.node.WithTimeout(sweepTimeout).Time(ctx)
		}()
	}
}
