package waiters

import (
	"container/list"
	"context"
	"slices"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/store"
)

// A turn is what a leaky bucket has given one request.
type turn struct {
	at   time.Time
	cost int

	// giveBack returns it to the store, which takes it only if it has given no later one.
	giveBack func()

	held bool // somebody waits for it
}

// giveBackWait is the longest that a caller who leaves waits for the store to take turns back.
const giveBackWait = 100 * time.Millisecond

// A queue is this instance's turns at one leaky bucket. They belong to its waiters
// together: when one leaves, those behind move up and the last turn goes back.
type queue struct {
	turns     []*turn       // by time
	lanes     map[int]*lane // by cost, since only turns of the same length can be swapped
	returning chan struct{} // not nil while turns are going back, and then closed
}

// A lane has as many turns as waiters, and the first waiter gets the first turn.
type lane struct {
	turns   []*turn
	waiters list.List // of the channels that call them
	timer   *time.Timer
}

// AwaitTurn holds an allowed request for its turn at a leaky bucket, or an earlier one
// that somebody has left. If ctx ends first, its place goes to those behind. counters
// must return one for each charge.
func (ls *Lines) AwaitTurn(ctx context.Context, r *ledger.Request, counters func() []Counter) (waited time.Duration, err error) {
	isTurn := func(ch *store.Charge) bool { return ch.Taken && !ch.DryRun && ch.Delay > 0 }
	for i := range r.Charges {
		if ch := &r.Charges[i]; isTurn(ch) {
			kept, start := r.Keep(), time.Now()
			err = ls.hold(ctx, counters()[i], &turn{at: start.Add(ch.Delay), cost: ch.Cost, giveBack: func() { ls.Ledger.Refund(ctx, &kept, isTurn) }})
			ch.Delay = min(ch.Delay, time.Since(start))
			return ch.Delay, err
		}
	}
	return 0, nil
}

func (ls *Lines) hold(ctx context.Context, c Counter, t *turn) error {
	called := make(chan struct{})
	leave := ls.enqueue(c, t, called)
	select {
	case <-called:
		return nil
	case <-ctx.Done():
	}
	select {
	case <-leave():
	case <-time.After(giveBackWait):
	}
	return ctx.Err()
}

// enqueue adds a turn and its waiter. leave takes the waiter out again, and returns
// a channel that is closed when there is no more to wait for.
func (ls *Lines) enqueue(c Counter, t *turn, called chan struct{}) (leave func() <-chan struct{}) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	q := ls.queueFor(c)
	ln := q.lanes[t.cost]
	if ln == nil {
		ln = new(lane)
		ln.timer = time.AfterFunc(time.Until(t.at), func() {
			ls.mu.Lock()
			defer ls.mu.Unlock()
			ls.serve(c, q, ln, t.cost)
		})
		q.lanes[t.cost] = ln
	}
	t.held = true
	q.turns, _ = insert(q.turns, t)
	place := ln.join(t, called)
	ls.serve(c, q, ln, t.cost)

	return func() <-chan struct{} {
		ls.mu.Lock()
		defer ls.mu.Unlock()
		select {
		case <-called: // its turn has just come, and is lost
			return called
		default:
		}
		ln.waiters.Remove(place)
		last := len(ln.turns) - 1
		ln.turns[last].held, ln.turns = false, ln.turns[:last]
		if q.returning == nil {
			q.returning = make(chan struct{})
			go ls.giveBack(c, q)
		}
		ls.serve(c, q, ln, t.cost)
		return q.returning
	}
}

func (ls *Lines) queueFor(c Counter) *queue {
	if ls.queues[c] == nil {
		if ls.queues == nil {
			ls.queues = map[Counter]*queue{}
		}
		ls.queues[c] = &queue{lanes: map[int]*lane{}}
	}
	return ls.queues[c]
}

// insert searches from the back: answers come nearly in the order that the store gave them.
func insert(turns []*turn, t *turn) (all []*turn, later int) {
	i := len(turns)
	for i > 0 && turns[i-1].at.After(t.at) {
		i--
	}
	return slices.Insert(turns, i, t), len(turns) - i
}

// join adds a turn, and its waiter at the same place.
func (ln *lane) join(t *turn, called chan struct{}) *list.Element {
	var later int
	ln.turns, later = insert(ln.turns, t)
	place := ln.waiters.PushBack(called)
	for range later {
		ln.waiters.MoveBefore(place, place.Prev())
	}
	return place
}

// serve calls the waiters of a lane whose turns have come, and tidies up.
func (ls *Lines) serve(c Counter, q *queue, ln *lane, cost int) {
	now := time.Now()
	for len(ln.turns) > 0 && !ln.turns[0].at.After(now) {
		close(ln.waiters.Remove(ln.waiters.Front()).(chan struct{}))
		ln.turns[0].held, ln.turns[0].giveBack, ln.turns = false, nil, ln.turns[1:]
	}
	for len(q.turns) > 0 && !q.turns[0].held && !q.turns[0].at.After(now) {
		q.turns = q.turns[1:]
	}
	if len(ln.turns) > 0 {
		ln.timer.Reset(ln.turns[0].at.Sub(now))
	} else if ln.timer.Stop(); q.lanes[cost] == ln {
		delete(q.lanes, cost)
	}
	ls.dropIfEmpty(c, q)
}

func (ls *Lines) dropIfEmpty(c Counter, q *queue) {
	if len(q.lanes) == 0 && q.returning == nil && ls.queues[c] == q {
		delete(ls.queues, c)
	}
}

// giveBack returns the turns at the end of q that nobody holds: one at a time and
// the latest first, since a store takes back only its last.
func (ls *Lines) giveBack(c Counter, q *queue) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for last := len(q.turns) - 1; last >= 0 && !q.turns[last].held; last = len(q.turns) - 1 {
		giveBack := q.turns[last].giveBack
		if q.turns = q.turns[:last]; giveBack != nil {
			ls.mu.Unlock()
			giveBack()
			ls.mu.Lock()
		}
	}
	close(q.returning)
	q.returning = nil
	ls.dropIfEmpty(c, q)
}
