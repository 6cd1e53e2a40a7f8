package store

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/weir/weir/internal/alias"
)

// A Remote is a [Store] on other machines that watches its own connections.
type Remote interface {
	Store

	// ApplyWithin is Apply with a timeout that the store keeps itself, which
	// spares each decision a context and a timer.
	ApplyWithin(ctx context.Context, timeout time.Duration, op Op, charges []Charge) error

	// Ping makes a real charge on every server.
	Ping(ctx context.Context) error

	// Healthy reports, without I/O, whether every server is thought to work.
	Healthy() bool
}

// A Fleet is a [Store] that keeps the instances that share it in step.
type Fleet interface {
	Store

	// Join counts m as an instance and tells it of every record, change and
	// Reset, one call at a time. It returns when ctx ends and m has left.
	Join(ctx context.Context, m Member)

	// Publish replaces the record with r's ID on every instance. The members
	// that joined through this value have been told when it returns.
	Publish(ctx context.Context, r Record) error
}

// A Member is one instance's side of [Fleet.Join].
type Member struct {
	// Changed gets each record, and then each later version of it.
	Changed func(Record)

	// WasReset gets each call of Reset, on any instance.
	WasReset func(rule string, key Digest)

	// Recalled, if not nil, gets each call of [Reserver.Recall] on another instance.
	Recalled func(rule string, key Digest)

	// Synced follows each attempt to catch up, with the number of instances
	// or the reason that it failed.
	Synced func(instances int, err error)

	// Rules, if not nil, names the rules that the instance has at present. Sharing
	// then gets, before each Synced, how many instances have each of them.
	Rules   func() []string
	Sharing func(instances map[string]int)
}

// A Record is a setting that a [Fleet] shares.
type Record struct {
	ID      string
	Data    string    // empty: the setting is cleared
	Expires time.Time // on the instance's own clock; zero: never
}

// A Digest stands for a key wherever the key itself must not be kept.
type Digest [16]byte

// DigestOf returns the first half of key's SHA-256 hash.
func DigestOf(key string) Digest {
	if alias.Is(key) {
		return alias.Open(key).Digest
	}
	var short [128]byte // keeps the usual key off the heap
	sum := sha256.Sum256(append(short[:0], key...))
	return Digest(sum[:len(Digest{})])
}

// A Reporter is a [Store] that can describe itself for monitoring.
type Reporter interface {
	// Report returns by the end of ctx, with what it could learn until then.
	Report(ctx context.Context) Report
}

// A Report describes a store. A store leaves out what does not apply to it.
type Report struct {
	// What is held in this process.
	Keys, Bytes, MaxBytes int64
	Evictions             uint64 // counters dropped before they were whole

	// This process's calls to the store's servers.
	Latency    Histogram // seconds per call
	BatchSize  Histogram // decisions per call
	Errors     uint64    // calls that failed
	QueueDepth int       // decisions waiting to be sent

	Servers []Server
}

// A Histogram counts observations. Counts[i] is how many were at most Bounds[i].
type Histogram struct {
	Bounds []float64
	Counts []uint64
	Count  uint64
	Sum    float64
}

// A Server describes one machine of a store.
type Server struct {
	Addr string
	Up   bool

	// HasMemory says whether the server told the figures below.
	HasMemory       bool
	Bytes, MaxBytes int64 // MaxBytes 0: no cap
	Evictions       uint64
}
