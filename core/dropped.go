package core

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/breaker"
)

// dropped ends the work of tickets that were collected before anybody ended them.
//
// The collector only hands the work over. Its goroutine is outside any synctest
// bubble, where touching the limiter's timers and channels would be fatal. The next
// request that needs a ticket ends the work, or else a timer does.
type dropped struct {
	open    atomic.Int64 // watched tickets whose work has not ended
	ticking atomic.Bool
	works   atomic.Pointer[droppedWork]
}

type droppedWork struct {
	*work
	next *droppedWork
}

// watch is for an allowed ticket that weir's caller must end.
func (t *Ticket) watch() {
	d := &t.work.limiter.dropped
	t.work.watched, t.cleanup = true, runtime.AddCleanup(t, d.add, t.work)
	d.open.Add(1)
	d.tick()
}

func (t *Ticket) unwatch() {
	t.cleanup.Stop()
	runtime.KeepAlive(t)
}

func (d *dropped) add(w *work) {
	for added := (&droppedWork{work: w}); ; {
		if added.next = d.works.Load(); d.works.CompareAndSwap(added.next, added) {
			return
		}
	}
}

func (d *dropped) tick() {
	if d.ticking.Load() || d.ticking.Swap(true) {
		return
	}
	time.AfterFunc(time.Second, func() {
		d.end()
		if d.ticking.Store(false); d.open.Load() > 0 {
			d.tick()
		}
	})
}

func (d *dropped) end() {
	if d.works.Load() == nil {
		return
	}
	for w := d.works.Swap(nil); w != nil; w = w.next {
		holder := w.holder()
		if w.end(breaker.Excluded); holder != nil && holder.droppedLog.due() {
			holder.log.Error("weir: a ticket was dropped unfinished, and held its place until it was collected",
				"fix", "defer ticket.Done() or ticket.Finish(status), or use Policy.Do")
		}
	}
}

// holder returns a rule that still waits for the work's end, or nil.
func (w *work) holder() *rule {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.done {
		return nil
	}
	for i := range w.Charges {
		if ch := &w.Charges[i]; isConcurrent(ch.Limit) || ch.Provisional {
			return w.lines[i].rule
		}
	}
	if len(w.guards) > 0 {
		return w.guards[0].rule
	}
	return nil
}
