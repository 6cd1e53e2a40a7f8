package limitfile

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"reflect"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/sibling"
)

const (
	stillFor    = time.Second // how long a new version must last to be believed
	maxUnsteady = 30          // readings in a row that differ before that is reported
	remindEvery = time.Minute // keeps an alert on the count of failures firing
)

var (
	errUnsteady = errors.New("the file keeps changing; it is applied once it has been still for a second")
	errNoEnd    = errors.New(`the file lacks the line "..." that ended the last good one, so it may be cut short; end it with that line`)
)

// A watcher polls. Reading by name each time follows renames and symlink swaps,
// and works on network and container mounts that send no events.
type watcher struct {
	lim      *core.Limiter
	name     string
	read     func() version
	interval time.Duration
	client   *http.Client

	current  version   // the last that was applied or refused
	failedAt time.Time // when it was refused; zero if it is in force
	needsEnd bool
}

func (w *watcher) run(ctx context.Context) {
	for sleep(ctx, w.interval) {
		v := w.read()
		if w.isKnown(v) {
			continue
		}
		if v = w.settle(ctx, v); ctx.Err() != nil {
			return
		}
		if w.isKnown(v) {
			continue
		}
		if err := w.load(v); err != nil {
			sibling.Of(w.lim).ReloadFailed(err)
		}
	}
}

// isKnown reports whether v is in force, or has been refused a short while ago.
func (w *watcher) isKnown(v version) bool {
	return sameContent(v, w.current) && (w.failedAt.IsZero() || time.Since(w.failedAt) < remindEvery)
}

// settle reads until nobody is writing.
func (w *watcher) settle(ctx context.Context, v version) version {
	for i := 0; i < maxUnsteady && sleep(ctx, stillFor); i++ {
		earlier := v
		if v = w.read(); v.modified.Equal(earlier.modified) && sameMeaning(v, earlier) {
			return v
		}
	}
	return version{err: errUnsteady}
}

func (w *watcher) load(v version) error {
	recovering := !w.failedAt.IsZero()
	changed := recovering || !sameMeaning(v, w.current)
	w.current, w.failedAt = v, time.Now()
	err := v.apply(w.name, func(doc *document) error {
		if w.needsEnd && !doc.ended {
			return &Error{File: w.name, Err: errNoEnd}
		}
		if err := w.lim.Configure(doc.config); err != nil {
			return err
		}
		w.failedAt, w.needsEnd = time.Time{}, doc.ended
		return nil
	})
	if err == nil && changed {
		sibling.Of(w.lim).Logger().Info("weir: limits loaded", "file", w.name)
	}
	return err
}

// sameContent takes any two failures for the same, as their text may hold a port number.
func sameContent(a, b version) bool {
	return (a.err == nil) == (b.err == nil) && bytes.Equal(a.data, b.data)
}

// sameMeaning allows for a server that stamps or reorders each answer.
func sameMeaning(a, b version) bool {
	if sameContent(a, b) {
		return true
	}
	docA, errA := decode(a.data)
	docB, errB := decode(b.data)
	return errA == nil && errB == nil && docA.ended == docB.ended && reflect.DeepEqual(docA.config, docB.config)
}

func sleep(ctx context.Context, d time.Duration) (ok bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
