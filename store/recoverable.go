package store

import (
	"errors"
	"time"
)

// A Recoverable is a [Remote] whose count stays true through lost calls and lost
// data. Its ApplyWithin promises more than Apply does:
//
//   - A charge with an error has changed nothing and never will, unless that
//     error is a [Doubt].
//   - It carries out [Restore], and goes by a charge's Digest.
//   - Settle and Restore may name a counter several times, and are carried out in
//     order. Both fill in Used and ResetAfter as they are afterwards.
//
// It also promises less. If it needs several steps for a Take and a later one
// refuses or fails, the earlier charges stay Taken, and the caller gives them
// back by Settle. The store sets Provisional on those that need it for that.
type Recoverable interface {
	Remote

	// LostAt returns, without I/O, when the store last found that the server of a
	// key had lost data, or the zero Time. A call that was begun before then and
	// had not been carried out fails with [ErrLost]. Keys whose digests have the
	// same first byte are on one server.
	LostAt(key Digest) time.Time
}

// A Doubt is the error of charges that were sent and have no answer yet. Its
// values must be comparable.
type Doubt interface {
	error

	// Then has f called once, as soon as the store knows what came of them. f gets
	// copies of the charges that have this error, in order, each with its Result
	// or with an Err that says that it changed nothing. f must not block. Call
	// Then at most once. If the store is closed before it knows, each has an Err too.
	Then(f func([]Charge))
}

// The errors that are no outage. A store's error may wrap one.
var (
	// ErrLost says that the server has lost data. The caller should restore what
	// it knows of the counters, and ask again.
	ErrLost = errors.New("the store has lost data")

	// ErrBacklog says that the store works, and that too many callers are waiting for it.
	ErrBacklog = errors.New("too many decisions are waiting for the store")

	// ErrSetup says that the store cannot work until someone changes how it is set
	// up. The error that wraps it names the cause and the fix.
	ErrSetup = errors.New("the store is set up wrongly")
)
