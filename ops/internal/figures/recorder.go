// Package figures records what one instance sees, leaves it on the store's board as a
// note, and adds up the notes of the fleet.
//
// A request touches only the tables in table.go and near.go, and only if it is refused
// or its key has used half of a limit. All else happens on a timer, or for a viewer.
package figures

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/rulelog"
	"github.com/weir/weir/internal/sibling"
)

// The figures cover window, and are sampled and posted every Step.
const (
	Step   = 2 * time.Second
	window = 5 * time.Minute
	steps  = int(window / Step)

	// Listed is how many keys a rule has in each list of a [View].
	Listed = 10
)

// A note lists at most noteKeys refused keys, and the notes of a fleet share fleetKeys.
const noteKeys, fleetKeys = 4096, 50_000

// A Recorder keeps one limiter's figures.
type Recorder struct {
	Instance string // the host and the process

	lim    *core.Limiter
	inside sibling.Limiter
	author string

	history history
	refused sync.Map // rule name → *table
	near    sync.Map // rule name → *nearTables

	others     cache
	notes      atomic.Int64 // on the board, at the last post
	posting    atomic.Bool
	rechecking atomic.Bool
	failed     rulelog.EveryMinute
}

// Of returns the one recorder of lim, which records from the first call until lim is garbage collected.
func Of(lim *core.Limiter) *Recorder {
	inside := sibling.Of(lim)
	return inside.Hooks().Recorder(func() any {
		host, _ := os.Hostname() // the process id will do without it
		r := &Recorder{Instance: fmt.Sprintf("%s/%d", host, os.Getpid()), lim: lim, inside: inside, author: rand.Text()}
		r.history.add(lim.Stats())
		inside.OnRefusal(r.addRefusal)
		inside.Hooks().Near.Add(r.addNear)
		keepStepping(weak.Make(r), time.Now().Add(Step))
		return r
	}).(*Recorder)
}

// keepStepping holds the recorder weakly, so that its timer ends with the limiter.
func keepStepping(ref weak.Pointer[Recorder], due time.Time) {
	time.AfterFunc(time.Until(due), func() {
		if r := ref.Value(); r != nil {
			r.step()
			keepStepping(ref, due.Add(Step))
		}
	})
}

func (r *Recorder) step() {
	r.history.add(r.lim.Stats())
	for _, t := range r.refused.Range {
		t.(*table).age()
	}
	for _, t := range r.near.Range {
		t.(*nearTables).rates.age()
		t.(*nearTables).quotas.age()
	}
	if _, open := r.inside.Board(); open {
		inBackground(&r.posting, r.post)
		inBackground(&r.rechecking, r.recheck)
	}
}

// inBackground starts f unless it is still running, so that nothing slow holds up the steps.
func inBackground(running *atomic.Bool, f func(context.Context)) {
	if running.CompareAndSwap(false, true) {
		go func() {
			defer running.Store(false)
			ctx, cancel := context.WithTimeout(context.Background(), Step)
			defer cancel()
			f(ctx)
		}()
	}
}

func (r *Recorder) post(ctx context.Context) {
	board, _ := r.inside.Board()
	if board == nil {
		return
	}
	authors := max(int(r.notes.Load()), r.lim.Stats().Instances, 1)
	data, _ := json.Marshal(r.note(min(noteKeys, fleetKeys/authors))) // its limits have been checked, and nothing else can fail
	notes, err := board.Post(ctx, r.author, data, window)
	if err == nil {
		r.notes.Store(int64(notes))
	} else if _, open := r.inside.Board(); open && !r.lim.Stats().Degraded && r.failed.Due() {
		r.inside.Logger().Warn("weir: dashboard: cannot share this instance's figures, so other instances leave them out", "error", err)
	}
}

// loadOrMake returns a rule's *T in tables.
func loadOrMake[T any](tables *sync.Map, rule string) *T {
	t, ok := tables.Load(rule)
	if !ok {
		t, _ = tables.LoadOrStore(rule, new(T))
	}
	return t.(*T)
}
