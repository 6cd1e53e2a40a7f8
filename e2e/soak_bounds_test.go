package e2e

import (
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/store"
)

// A soakAdmission that is degraded may still have had some rules decided by Redis.
type soakAdmission struct {
	instance, user string
	degraded       bool
	from, to       soakMoment
}

// A soakDecider is who is known to have decided all of an admission.
type soakDecider int

const (
	soakEither soakDecider = iota
	soakRedis
	soakShare
)

func (a soakAdmission) decider() soakDecider {
	switch {
	case a.from.silence == a.to.silence && a.to.silence%2 == 1:
		return soakShare
	case !a.degraded && a.from.phase == a.to.phase:
		return soakRedis
	}
	return soakEither
}

// A soakCounter is some admissions that must keep to a limit together.
type soakCounter struct {
	rule, key, instance string
	promise             string
	life, resets        int64
	limit               core.Limit
}

// counters returns each promise of docs/outages.md that an admission is known to fall under.
// A client's share adds the limit's pace, so in these short windows it is all of the
// limit. The books check that one.
func (a soakAdmission) counters(rule string) (list []soakCounter) {
	b, key, decider := soakBounds[rule], "", a.decider()
	if b.scope == 0 {
		key = a.user
	}
	if rule == "plans" && key == soakPaidUser {
		b.limit = soakPaidLimit
	}
	onInstance := func(promise string, limit core.Limit) {
		list = append(list, soakCounter{rule: rule, key: key, instance: a.instance, promise: promise, limit: limit})
	}
	switch {
	case key == soakExempt:
		return nil
	case b.scope == core.Instance:
		onInstance("on one instance", b.limit)
		return list
	case rule == "bucket" && key == soakBlocked, decider == soakShare && (b.failure == core.FailClosed || !a.degraded):
		onInstance("where it must refuse", soakPer(0))
		return list
	}

	// What Redis admits keeps to the limit, over the whole fleet.
	inRedis := soakCounter{rule: rule, key: key, promise: "in Redis", life: a.to.phase / soakPhases, limit: b.limit}
	if key == soakResetUser {
		inRedis.resets = a.to.resets
	}
	isReset := key == soakResetUser && (a.from.resets != a.to.resets || a.to.resets%2 == 1)
	if decider == soakRedis && a.to.phase%soakPhases == soakUp && !isReset {
		list = append(list, inRedis)
	}
	if b.failure == core.FailOpen || key == soakResetUser { // nothing tells when a Reset has reached an instance
		return list
	}

	// No stall and no restart gives an instance more than it would have alone. Slots are
	// the exception: those of an outage are beside those in Redis.
	if b.limit.Algorithm() != store.AlgConcurrent || decider == soakShare {
		onInstance("on one instance", b.limit)
	}
	if b.scope == core.Shared && decider == soakShare && a.to.wholeFleet {
		onInstance("as a share", b.limit.Resize(func(n int) int { return (n + soakInstances - 1) / soakInstances }))
		list[len(list)-1].life = a.to.silence
	}
	return list
}

// soakMost is what a limit may admit in a span.
func soakMost(limit core.Limit, span time.Duration) float64 {
	span += time.Millisecond // Redis rounds, and has a clock of its own
	n, windows := float64(limit.Count()), float64(span)/float64(limit.Window())
	switch limit.Algorithm() {
	case store.AlgTokenBucket:
		return float64(limit.Capacity()) + n*windows
	case store.AlgLeakyBucket:
		return 1 + n*windows
	case store.AlgFixedWindow:
		return n * float64(int(windows)+2)
	case store.AlgCalendar: // whose periods end on multiples of soakWindow
		return n * float64(span/soakWindow+2)
	default:
		return n * float64(int(windows)+1)
	}
}
