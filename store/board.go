package store

import (
	"context"
	"time"
)

// An Updater is a [Fleet] that can replace a record on condition that nobody else has.
type Updater interface {
	Fleet

	// Update publishes what change makes of the record with an ID, which may have
	// expired, and is the zero Record if there is none. If another caller gets there
	// first, change is called again. Its error ends the update, and is returned.
	Update(ctx context.Context, id string, change func(Record) (Record, error)) error
}

// A Board is a [Recoverable] where each instance leaves a note for the others, which is
// how a dashboard sees the fleet. Notes may be lost. In every call, a Board tells
// keys apart by [DigestOf] alone.
type Board interface {
	Recoverable

	// Post replaces an author's note, which is dropped after life. It returns how many
	// notes there are. A Board keeps a bounded number, and drops the oldest.
	Post(ctx context.Context, author string, data []byte, life time.Duration) (notes int, err error)

	// Notes calls each with every note, perhaps twice, until that returns false.
	Notes(ctx context.Context, each func(Note) bool) error
}

// A Note is what an instance has left on a [Board].
type Note struct {
	Author string
	Age    time.Duration // by the store's clock
	Data   []byte
}
