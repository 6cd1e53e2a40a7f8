package work

import (
	"runtime"
	"time"

	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/internal/limitset"
)

// The collector only hands over the work of a dropped ticket. Its goroutine is outside
// any synctest bubble, where touching the limiter's timers and channels would be fatal.
// The next request that needs a ticket ends the work, or else a timer does.

type droppedWork struct {
	*Work
	next *droppedWork
}

// Watch ends w if the ticket for it is collected first. w must not refer to the ticket.
func Watch[T any](ticket *T, w *Work) runtime.Cleanup {
	if w == nil || w.holder() == nil {
		return runtime.Cleanup{}
	}
	t := w.tracker
	w.watched = true
	t.open.Add(1)
	t.tick()
	return runtime.AddCleanup(ticket, t.drop, &droppedWork{Work: w})
}

func (t *Tracker) drop(w *droppedWork) {
	for {
		if w.next = t.dropped.Load(); t.dropped.CompareAndSwap(w.next, w) {
			return
		}
	}
}

func (t *Tracker) tick() {
	if t.ticking.Load() || t.ticking.Swap(true) {
		return
	}
	time.AfterFunc(time.Second, func() {
		t.EndDropped()
		if t.ticking.Store(false); t.open.Load() > 0 {
			t.tick()
		}
	})
}

// EndDropped ends the work whose tickets have been collected.
func (t *Tracker) EndDropped() {
	if t.dropped.Load() == nil {
		return
	}
	for w := t.dropped.Swap(nil); w != nil; w = w.next {
		r := w.holder()
		w.Notes.abandon(w.Work)
		if w.endUnattended(guard.Excluded); r != nil && r.Log.DroppedTicket.Due() {
			r.Log.Error("weir: a ticket was dropped unfinished, and held its place until it was collected",
				"fix", "defer ticket.Done() or ticket.Finish(status), or use Policy.Do")
		}
	}
}

// holder returns a rule whose slot, estimate or guard waits for the work's end, or nil.
func (w *Work) holder() *Rule {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.done {
		return nil
	}
	for i := range w.held.Charges {
		if ch := &w.held.Charges[i]; limitset.IsConcurrent(ch.Limit) || ch.Provisional {
			return w.held.Rules[i]
		}
	}
	return w.held.Guarded
}
