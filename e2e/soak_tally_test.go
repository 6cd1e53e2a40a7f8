package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/core"
)

// A soakTally holds what was admitted to the bounds in soak_bounds_test.go.
//
// It knows only that a decision fell between two moments, and counts a request
// in a span that holds both. So a slow machine can hide an excess, but not fake one.
type soakTally struct {
	phase      atomic.Int64 // goes round with each restart: up, dying, dead, starting
	silence    atomic.Int64 // odd while no server can answer
	wholeFleet atomic.Bool  // each instance knew of all the others when the latest silence began
	resets     atomic.Int64 // odd while a Reset may yet reach Redis

	mu       sync.Mutex
	entries  map[soakCounter][]soakEntry
	inFlight map[soakCounter]int
	excesses []string
	peak     map[string]float64
}

func soakNewTally() *soakTally {
	return &soakTally{entries: map[soakCounter][]soakEntry{}, inFlight: map[soakCounter]int{}, peak: map[string]float64{}}
}

const soakUp, soakDead, soakPhases = 0, 2, 4

type soakMoment struct {
	time.Time
	phase, silence, resets int64
	wholeFleet             bool
}

func (l *soakTally) now() soakMoment {
	return soakMoment{time.Now(), l.phase.Load(), l.silence.Load(), l.resets.Load(), l.wholeFleet.Load()}
}

type soakEntry struct {
	from, to time.Time
	decider  soakDecider
	cost     int
}

// races reports whether each of two admissions may have been decided without knowing of the other.
func (e soakEntry) races(other soakEntry) bool {
	return (e.decider != other.decider || e.decider == soakEither) && !e.to.Before(other.from) && !other.to.Before(e.from)
}

func (l *soakTally) enter(rule string, a soakAdmission, cost int) {
	e := soakEntry{a.from.Time, a.to.Time, a.decider(), cost}
	if soakBounds[rule].scope == core.Instance {
		e.decider = soakShare
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range a.counters(rule) {
		if !slices.ContainsFunc(l.entries[c], e.races) {
			l.entries[c] = append(l.entries[c], e)
		}
	}
}

// hold counts a request as in flight until release is called.
func (l *soakTally) hold(rule string, a soakAdmission) (release func()) {
	counters := a.counters(rule)
	add := func(n int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, c := range counters {
			l.inFlight[c] += n
			l.compare(c, l.inFlight[c], float64(c.limit.Count()), 0)
			if l.inFlight[c] == 0 {
				delete(l.inFlight, c)
			}
		}
	}
	add(1)
	return func() { add(-1) }
}

func (l *soakTally) compare(c soakCounter, used int, bound float64, span time.Duration) {
	if name := c.rule + " " + c.promise; float64(used) > bound {
		l.excesses = append(l.excesses, fmt.Sprintf("%s: %d for key %q in %v against %v %s", name, used, c.key, span, c.limit, c.instance))
	} else if bound > 0 {
		l.peak[name] = max(l.peak[name], float64(used)/bound)
	}
}

// audit checks every span from one request's arrival to another's admission, and
// then forgets them, so that the test's own memory stays flat.
func (l *soakTally) audit(t *testing.T) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	for c, entries := range l.entries {
		slices.SortFunc(entries, func(a, b soakEntry) int { return a.to.Compare(b.to) })
		worst := struct {
			used  int
			bound float64
			span  time.Duration
		}{bound: 1}
		for _, first := range entries {
			used := 0
			for _, e := range entries {
				if e.from.Before(first.from) {
					continue
				}
				used += e.cost
				span := e.to.Sub(first.from)
				if bound := soakMost(c.limit, span); float64(used)*worst.bound > float64(worst.used)*bound {
					worst.used, worst.bound, worst.span = used, bound, span
				}
			}
		}
		l.compare(c, worst.used, worst.bound, worst.span)
	}
	for _, excess := range l.excesses[:min(len(l.excesses), 20)] {
		t.Error(excess)
	}
	l.entries, l.excesses = map[soakCounter][]soakEntry{}, nil
}

func (l *soakTally) peaks() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(l.peak)) {
		fmt.Fprintf(&b, "%-28s %3.0f%%\n", name, 100*l.peak[name])
	}
	return b.String()
}
