package redisstore

import (
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/internal/ticks"
)

// handshakeTrips is how many round trips a new connection may take, with TLS.
const handshakeTrips = 10

var errTimeout = errors.New("redisstore: Redis did not answer in time")

// waited is how long a batch has waited, in ticks. Time in which the server answers
// others is not held against a batch, unless it is the batch's own call that hangs.
type waited struct {
	queued, flying time.Duration
	onWire         time.Duration // for the reply to its own call
	unanswered     time.Duration // while any call was on the wire, since the server last answered
	unconnected    time.Duration // since any call was last written or answered
}

// connectingTime is how long calls wait for a connection.
func (l *lane) connectingTime(timeout time.Duration) time.Duration {
	fastest := time.Duration(l.fastest.Load())
	if fastest == 0 {
		return max(timeout, connectTime)
	}
	return timeout + min(handshakeTrips*fastest, connectTime)
}

// watch sees to it that the lane's time is counted. It needs l.mu.
func (l *lane) watch() {
	if !l.watching {
		l.watching = true
		l.store.routes.refresh()
		go ticks.While(ticks.Length, l.tick)
	}
}

// tick ends the batches whose time is up, and adds flights if those ahead are
// slow, as on a long link or a half-dead connection.
func (l *lane) tick() (again bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.store.routes.refresh()
	heard, written, onWire := l.heard, false, false
	l.heard = false
	for _, b := range l.flights {
		if b.heard.Swap(false) {
			heard, b.waited.onWire = true, 0
		}
		if b.onWire.Load() {
			onWire = true
			b.waited.onWire += ticks.Length
		}
		written = b.written.Swap(false) || written
	}
	isOver := func(b *batch) bool {
		w := &b.waited
		if b.flying {
			w.flying += ticks.Length
		} else {
			w.queued += ticks.Length
		}
		if w.unconnected += ticks.Length; heard || written {
			w.unconnected = 0
		}
		if heard {
			w.unanswered = 0
		} else if onWire {
			w.unanswered += ticks.Length
		}
		return max(w.onWire, w.unanswered) > b.timeout || w.unconnected > l.connectingTime(b.timeout) || w.flying > b.timeout+connectTime
	}
	l.drop(errTimeout, isOver)
	for _, b := range slices.Clone(l.flights) {
		switch {
		case isOver(b):
			l.finish(b, errTimeout)
		case l.isOpen() && !b.onWire.Load() && !slices.ContainsFunc(b.calls, isPoll):
			l.finish(b, *l.cause.Load())
		default:
			continue
		}
		l.pilots-- // its goroutine may be stuck in go-redis for a long time
	}
	for _, b := range l.queue {
		if l.pilots < maxFlights && (!heard || b.waited.queued > ticks.Length) {
			l.addPilot()
		}
	}
	l.watching = len(l.queue)+len(l.flights) > 0
	return l.watching
}
