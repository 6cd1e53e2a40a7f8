package work

import (
	"runtime"
	"slices"
	"time"

	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/store"
)

// The collector only hands over the work of a dropped ticket. Its goroutine is outside
// any synctest bubble, where touching the limiter's timers and channels would be fatal.
// The next request that needs a ticket ends the work, or else a timer does.

type droppedWork struct {
	*Work
	tell func()
	next *droppedWork
}

// Watch ends w if the ticket for it is collected first, and then calls tell if w was
// holding anything up. Neither w nor tell may refer to the ticket.
func Watch[T any](ticket *T, w *Work, tell func()) runtime.Cleanup {
	t := w.tracker
	w.watched = true
	t.open.Add(1)
	t.tick()
	return runtime.AddCleanup(ticket, t.drop, &droppedWork{Work: w, tell: tell})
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
		holds := w.holdsUp()
		if w.end(guard.Excluded); holds {
			w.tell()
		}
	}
}

// holdsUp reports whether a slot, an estimate or a guard waits for the work's end.
func (w *Work) holdsUp() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	waits := func(ch store.Charge) bool { return limitset.IsConcurrent(ch.Limit) || ch.Provisional }
	return !w.done && (len(w.held.Guards) > 0 || slices.ContainsFunc(w.held.Charges, waits))
}
