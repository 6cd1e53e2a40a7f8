package figures

import "sync/atomic"

const (
	parts        = 10 // a count ages by one part of the window at a time
	stepsPerPart = steps / parts
)

// A tally counts within the window.
type tally struct {
	count atomic.Int64

	// Under its table's lock:
	byPart [parts]int64 // the part of count that has been aged, by when it came
	aged   int64        // their sum
}

// age ends a step in one part of the window, and begins the next in the same or another.
func (t *tally) age(ending, starting int) (fresh int64) {
	fresh = t.count.Load() - t.aged
	t.byPart[ending] += fresh
	if t.aged += fresh; starting != ending {
		old := t.byPart[starting]
		t.byPart[starting], t.aged = 0, t.aged-old
		t.count.Add(-old)
	}
	return fresh
}

func (t *tally) add(other *tally) {
	t.count.Add(other.count.Load())
	t.aged += other.aged
	for i, n := range other.byPart {
		t.byPart[i] += n
	}
}
