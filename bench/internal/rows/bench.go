// Package rows says what is measured, against whom, and for what target.
package rows

import (
	"slices"
	"time"

	"github.com/weir/weir/bench/internal/measure"
	"github.com/weir/weir/bench/internal/peers"
)

// A Bench makes rows, and holds the Redis servers that they start.
type Bench struct {
	Time time.Duration // of one measurement

	// Quick shrinks sizes and waits, to check outcomes on a busy machine.
	Quick bool

	servers
}

// Standard returns the rows that have targets.
func (b *Bench) Standard() []measure.Row {
	return slices.Concat(b.middleware(), b.routers(), b.foreign(), b.direct(), b.shared(), b.reserves(), b.waiting())
}

// OnRedis returns the rows on Redis that have targets, those under wrk too.
func (b *Bench) OnRedis() []measure.Row {
	return slices.Concat(b.shared(), b.reserves(), b.wrkOnRedis())
}

// size returns n, or a hundredth of it in a quick run.
func (b *Bench) size(n int) int {
	if b.Quick {
		return max(n/100, 1)
	}
	return n
}

// A place is where a row counts.
type place struct {
	name  string
	nodes int // of Redis

	// ceiling is more decisions a second than any limiter makes here.
	ceiling float64
}

var (
	memory  = place{"Memory", 0, 100e6}
	single  = place{"Redis", 1, 5e6}
	cluster = place{"Cluster", 3, 5e6}
)

// A job is what every entrant of a row is given to do.
type job struct {
	place
	load   measure.Load
	window time.Duration

	// fill has weir warm up for a whole window, since a full one costs it most.
	// The fastest peers cost the same whenever they are measured.
	fill bool

	distance time.Duration // of a round trip to Redis, beyond loopback's own
	reserves bool          // weir has core.WithReserves
}

// job returns a job of allowed requests, under windows of a second that are full.
// In memory each caller has a core, on which the collector must run too.
func (b *Bench) job(p place, callers, clients int) job {
	load := measure.Load{Callers: callers, Clients: clients, Ballast: b.size(32 << 20), Warm: b.Time / 5, Time: b.Time}
	if p == memory {
		load.Cores = callers
	} else if b.Quick {
		load.Callers = min(callers, 8)
	}
	return job{place: p, load: load, window: time.Second, fill: !b.Quick}
}

// refusedLimit is how much a refused client has used up. Its window is an hour,
// so that no bucket gains a token during a measurement.
const refusedLimit = 10

// refused returns j for clients that have used up their limit.
func (j job) refused() job {
	j.load.Prime, j.load.Refused, j.window, j.fill = refusedLimit, true, time.Hour, false
	return j
}

// known returns j for many clients, who all have state and keep it.
func (j job) known() job {
	j.load.Prime, j.window, j.fill = 1, time.Minute, false
	return j
}

// allowance returns the limit for each of so many keys that share the requests.
// It is as low as is safe, since at billions a second the interval of a peer's
// bucket rounds to nothing and it stops counting.
func (j job) allowance(keys int) int {
	if j.load.Refused {
		return refusedLimit
	}
	return int(j.ceiling * j.window.Seconds() / float64(keys))
}

func classOf(p peers.Peer) measure.Class {
	switch {
	case p.FewerHeaders:
		return measure.FewerHeaders
	case p.Pipelined:
		return measure.Pipelined
	default:
		return measure.Peer
	}
}

func (p place) peers() []peers.Peer {
	if p == memory {
		return peers.InMemory()
	}
	return peers.OnRedis()
}

func target(goals ...measure.Goal) []measure.Goal { return goals }
