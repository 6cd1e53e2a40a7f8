package overrides

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/store"
)

// A Publisher takes records to every instance, and so back to [Table.Apply].
type Publisher interface {
	Publish(context.Context, store.Record) error

	// Update is that of a [store.Updater]. known is the record as this instance has it.
	Update(ctx context.Context, known store.Record, change func(store.Record) (store.Record, error)) error
}

// ErrChanged says that an override is no longer the one that the caller has seen.
var ErrChanged = errors.New("the override has changed")

// Connect must be called before any change is made.
func (t *Table) Connect(p Publisher) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.publisher = p
}

// Set puts e in force everywhere. A block keeps the override that it covers.
func (t *Table) Set(ctx context.Context, e *Entry) error {
	if !e.Blocks() {
		return t.publisher.Publish(ctx, e.Record())
	}
	e.Nonce = rand.Text()[:8]
	return t.update(ctx, e.ID(), func(old *Entry) (*Entry, error) {
		if old != nil && old.Blocks() {
			old = old.under.inForce()
		}
		if e.Under = nil; old != nil {
			e.Under = &Covered{old.Limits, old.Expires.UTC()}
		}
		return e, nil
	})
}

// Clear ends the override with an ID everywhere, and returns it and any that it
// covered, which is now in force. With a revision, it clears only that one.
func (t *Table) Clear(ctx context.Context, id, revision string) (cleared, back *Entry, err error) {
	err = t.update(ctx, id, func(old *Entry) (*Entry, error) {
		if cleared, back = old, old.Covers(); old != nil && revision != "" && old.Revision() != revision {
			return nil, ErrChanged
		}
		return back, nil
	})
	return cleared, back, err
}

// update replaces the override in force by what change makes of it. Either may be nil.
func (t *Table) update(ctx context.Context, id string, change func(*Entry) (*Entry, error)) error {
	known := store.Record{ID: id}
	if e := t.Find(id); e != nil {
		known = e.Record()
	}
	return t.publisher.Update(ctx, known, func(record store.Record) (store.Record, error) {
		_, old, err := decode(record)
		if err != nil {
			old = nil // no instance has it in force
		}
		next, err := change(old.inForce())
		if next == nil {
			return store.Record{ID: id}, err
		}
		return next.Record(), err
	})
}

// lastTry ends the tries of uncover, about when the store drops an ended block.
const lastTry = 12 * time.Hour

// uncover publishes an override whose block has ended. It is in force already, but
// the store keeps the block only for a day, and earlier versions do not look under it.
func (t *Table) uncover(set *Set, e *Entry, pause time.Duration) {
	id := e.ID()
	t.mu.Lock()
	publisher, due := t.publisher, set.byID[id] == e
	t.mu.Unlock()
	if !due || pause > lastTry {
		return
	}
	if publisher == nil || publisher.Update(context.Background(), e.Record(), e.replacing) != nil {
		time.AfterFunc(pause, func() { t.uncover(set, e, 2*pause) })
	}
}

// replacing returns e's record if it is to replace one that has e under it.
func (e *Entry) replacing(record store.Record) (store.Record, error) {
	_, block, err := decode(record)
	if record.ID == "" || err == nil && block != nil && block.under != nil && block.inForce() == block.under && slices.Equal(block.under.Limits, e.Limits) {
		return e.Record(), nil
	}
	return record, ErrChanged
}
