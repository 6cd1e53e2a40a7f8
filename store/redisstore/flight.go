package redisstore

import (
	"errors"
	"io"
	"net"
	"runtime"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	maxResends  = 16 // each uses up some of the pool's stale connections
	resendPause = 5 * time.Millisecond
)

// addPilot needs l.mu.
func (l *lane) addPilot() {
	l.pilots++
	go l.pilot(nil)
}

// pilot flies b, if it is not nil, and then one batch after another.
func (l *lane) pilot(b *batch) {
	if b == nil {
		runtime.Gosched() // lets the callers that are ready to run join the batch
		b = l.next(true)
	}
	for ; b != nil; b = l.next(false) {
		if !l.land(b, l.fly(b)) {
			return
		}
		runtime.Gosched() // lets the callers that were just answered ask again
	}
}

// next returns a batch that is ready to fly, or nil if the pilot is to end.
func (l *lane) next(first bool) *batch {
	l.mu.Lock()
	if len(l.queue) == 0 || !first && l.pilots > l.usualFlights() && l.queue[0].waited.queued == 0 {
		l.pilots--
		l.mu.Unlock()
		return nil
	}
	b := l.queue[0]
	l.queue = slices.Delete(l.queue, 0, 1)
	l.waiting -= len(b.calls)
	l.takeOff(b)
	l.mu.Unlock()
	l.store.prepare(b)
	return b
}

// takeOff needs l.mu.
func (l *lane) takeOff(b *batch) {
	b.flying, b.tookOff, l.flights = true, time.Now(), append(l.flights, b)
	l.watch()
}

// fly sends a batch until it is answered, has ended, or has failed for good.
func (l *lane) fly(b *batch) error {
	for resends := 0; ; resends++ {
		began := time.Now()
		err := l.store.exchange(b, l.client(), b.unanswered(), false)
		switch {
		case err == nil || b.Err() != nil:
			return err
		case redis.IsTryAgainError(err) && l.store.splitMoving(b):
		case redis.IsTryAgainError(err) && time.Since(b.tookOff) < b.timeout: // one call has keys on both nodes
			time.Sleep(resendPause)
		case resends < maxResends && isBroken(err) && b.wroteSince(began):
		default:
			return err
		}
	}
}

func isBroken(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

func (b *batch) wroteSince(t time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return !b.wroteAt.Before(t)
}

// land ends a flight. It returns false if the watch has, and has replaced its pilot.
func (l *lane) land(b *batch, err error) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.flights, b) {
		return false
	}
	l.finish(b, err)
	return true
}

// finish needs l.mu.
func (l *lane) finish(b *batch, err error) {
	l.flights = slices.DeleteFunc(l.flights, func(other *batch) bool { return other == b })
	b.mu.Lock()
	roundTrip, tried := b.roundTrip, b.scripts != nil
	b.mu.Unlock()
	if fastest := l.fastest.Load(); roundTrip > 0 && (fastest == 0 || int64(roundTrip) < fastest) {
		l.fastest.Store(int64(roundTrip))
	}
	l.heard = l.heard || b.heard.Load()
	l.quick = err == nil && roundTrip > 0 && roundTrip < nearby && len(b.calls) == 1
	if tried {
		l.store.metrics.observe(b.calls, time.Since(b.tookOff), err)
		l.judge(err)
	}
	l.store.end(b, err)
}
