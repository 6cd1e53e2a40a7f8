// Package waiters says who is next.
//
// A caller that is refused stands in the line of the counter that refused it, and
// later callers for that counter stand behind. Only the front of a line asks the
// store: when its time has come, when this instance has given something back, and
// now and then in case another has (line.go, waiter.go). A front that keeps losing
// to other instances claims the counter (claim.go). A leaky bucket is different,
// since the store gives each caller its turn in advance (turns.go).
package waiters

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/store"
)

// A Counter stands for all the limits of one rule and key.
type Counter struct{ Rule, Key string }

// Lines holds one limiter's waiters. It is safe for concurrent use.
type Lines struct {
	// Ledger must be set before the first waiter arrives.
	Ledger *ledger.Ledger

	arrivals atomic.Uint64
	releases atomic.Uint64 // counted only while somebody is present
	present  atomic.Int64  // waiters, in a line or not
	open     atomic.Int64  // len(lines)

	mu     sync.Mutex
	lines  map[Counter]*line
	queues map[Counter]*queue
}

// Settled wakes those who wait for what has just been released or refunded. There is
// a counter for each charge.
func (ls *Lines) Settled(charges []store.Charge, counters []Counter) {
	for i := 0; i < len(charges) && ls.present.Load() > 0; i++ {
		if ch := &charges[i]; limitset.IsConcurrent(ch.Limit) || ch.Final < ch.Cost || ch.Provisional {
			ls.release(counters[i])
		}
	}
}

func (ls *Lines) release(c Counter) {
	release := ls.releases.Add(1)
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l := ls.lines[c]; l != nil {
		l.released = release
		l.advance()
	}
}

// ReleaseAll says that any counter may have room, as when limits have changed.
func (ls *Lines) ReleaseAll() {
	release := ls.releases.Add(1)
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, l := range ls.lines {
		l.released = release
		l.advance()
	}
}

// A line is the waiters for one counter. Its methods need Lines.mu.
type line struct {
	owner   *Lines
	counter Counter
	timer   *time.Timer

	parked byArrival
	cost   int    // of all that are parked
	latest uint64 // the last arrival that has stood here

	// Those that have been called are not parked while they ask the store.
	asking      int
	firstAsking uint64
	room        room // the least that they have left behind

	released uint64 // the last of Lines.releases that may have made room here
	claim    claim
}

// A room is what a counter had left after a waiter passed.
type room struct{ cost, requests int }

var anyRoom = room{math.MaxInt, math.MaxInt}

func (ls *Lines) lineFor(c Counter) *line {
	if ls.lines[c] == nil {
		if ls.lines == nil {
			ls.lines = map[Counter]*line{}
		}
		// A release during the first waiter's call to the store found no line to wake.
		ls.lines[c] = &line{owner: ls, counter: c, released: ls.releases.Load()}
		ls.open.Add(1)
	}
	return ls.lines[c]
}

// hasEarlier reports whether somebody who came before w waits here.
func (l *line) hasEarlier(w *Waiter) bool {
	return l.asking > 0 && l.firstAsking < w.arrival || l.parked.front != nil && l.parked.front.arrival < w.arrival
}

// advance does whatever comes next: it calls the front, sets the timer for that,
// or closes the line.
func (l *line) advance() {
	if l.asking > 0 {
		return
	}
	spare := l.room
	l.room = room{}
	if l.parked.front == nil {
		if left := time.Until(l.claim.until); left > 0 {
			l.advanceIn(left) // this instance must go on knowing the claim for its own
			return
		}
		if l.timer != nil {
			l.timer.Stop()
		}
		delete(l.owner.lines, l.counter)
		l.owner.open.Add(-1)
		return
	}
	front := l.parked.front
	fits := spare.take(front)
	if left := time.Until(front.askAt); left > 0 && front.seen >= l.released && !fits {
		l.advanceIn(left)
		return
	}
	// All who are known to fit ask together. One at a time, a line could move no
	// faster than the store's round trip, whatever the limit.
	l.firstAsking, l.room = front.arrival, anyRoom
	for l.call(); l.parked.front != nil && spare.take(l.parked.front); {
		l.call()
	}
}

// take reports whether w fits. If not, nobody behind it does either.
func (r *room) take(w *Waiter) bool {
	if r.requests <= 0 || r.cost < max(w.cost, 1) {
		*r = room{}
		return false
	}
	r.cost, r.requests = r.cost-w.cost, r.requests-1
	return true
}

func (l *line) call() {
	w := l.parked.front
	l.parked.remove(w)
	l.cost -= w.cost
	l.asking++
	w.called <- struct{}{}
}

func (l *line) advanceIn(d time.Duration) {
	if l.timer != nil {
		l.timer.Reset(d)
		return
	}
	l.timer = time.AfterFunc(d, func() {
		l.owner.mu.Lock()
		defer l.owner.mu.Unlock()
		if l.owner.lines[l.counter] == l {
			l.advance()
		}
	})
}
