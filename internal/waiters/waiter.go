package waiters

import (
	"container/heap"
	"context"
	"time"
)

// A Waiter is one caller, from its arrival until it leaves. One goroutine uses it.
//
// It stands in one line at a time. If it stood in the line of every counter that
// it needs, a client who has used up their own limit would hold up everybody else
// at a global one.
type Waiter struct {
	owner   *Lines
	arrival uint64
	seen    uint64 // Lines.releases before it last asked the store
	askedAt time.Time
	called  chan struct{}

	line   *line // where it is parked, or was called from
	index  int   // in line.parked, or asking
	cost   int
	ahead  int  // the cost before it when it joined the line, if that is known
	behind bool // whether anybody was
	askAt  time.Time
}

const asking = -1

// A Need is what a waiter wants of one counter.
type Need struct {
	Counter
	Cost int
}

// Arrive makes w a new waiter, who must Leave.
func (ls *Lines) Arrive(w *Waiter) {
	ls.present.Add(1)
	*w = Waiter{owner: ls, arrival: ls.arrivals.Add(1), seen: ls.releases.Load()}
}

// Yield parks w behind those who came earlier for one of its counters, and reports
// whether there are any. If not, w asks the store and then calls Refused or Passed.
func (w *Waiter) Yield(needs []Need) bool {
	ls := w.owner
	if ls.open.Load() == 0 {
		return false
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	var longest *line
	var cost int
	for _, need := range needs {
		l := ls.lines[need.Counter]
		if l != nil && l != w.line && l.hasEarlier(w) && (longest == nil || l.cost > longest.cost) {
			longest, cost = l, need.Cost
		}
	}
	if longest != nil {
		w.askAt = time.Time{}
		w.park(longest, cost)
		longest.advance()
	}
	return longest != nil
}

// Refused parks w in the line of the counter that refused it. If claim is not 0,
// the caller must now claim that counter for so long.
func (w *Waiter) Refused(need Need, why Refusal) (claim time.Duration) {
	w.owner.mu.Lock()
	defer w.owner.mu.Unlock()
	l, now := w.owner.lineFor(need.Counter), time.Now()
	w.park(l, need.Cost)
	pause := why.pause(0)
	if l.parked[0] == w {
		pause, claim = l.claim.frontRefused(w, why, now)
	}
	w.askAt = now.Add(pause)
	l.advance()
	return claim
}

func (w *Waiter) park(l *line, cost int) {
	if w.ahead, w.behind = 0, false; w.called == nil || w.arrival > l.latest {
		w.ahead, w.behind = l.cost, len(l.parked) > 0
	}
	if w.called == nil {
		w.called = make(chan struct{}, 1)
	}
	if from := w.line; from != nil {
		from.asking, from.room = from.asking-1, Room{}
		if from != l {
			from.advance()
		}
	}
	w.line, w.cost = l, cost
	l.cost, l.latest = l.cost+cost, max(l.latest, w.arrival)
	heap.Push(&l.parked, w)
}

// Await returns when a parked waiter is to ask the store again, or ctx ends.
func (w *Waiter) Await(ctx context.Context) error {
	select {
	case <-w.called:
		w.seen, w.askedAt = w.owner.releases.Load(), time.Now()
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Passed takes w out of its line, if it has one. room is asked only then, about
// that line's counter.
func (w *Waiter) Passed(room func(Counter) Room) {
	if w.line != nil {
		w.stepOut(room(w.line.counter))
	}
}

// Leave ends the wait, and gives w's place to those behind.
func (w *Waiter) Leave() {
	if w.line != nil {
		w.stepOut(Room{})
	}
	w.owner.present.Add(-1)
}

func (w *Waiter) stepOut(left Room) {
	w.owner.mu.Lock()
	defer w.owner.mu.Unlock()
	l := w.line
	if w.line = nil; w.index == asking {
		l.asking--
		l.room = Room{min(l.room.Cost, left.Cost), min(l.room.Requests, left.Requests)}
	} else {
		heap.Remove(&l.parked, w.index)
		l.cost -= w.cost
	}
	l.advance()
}
