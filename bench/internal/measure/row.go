// Package measure runs the entrants of a row in turn, and compares them.
package measure

import (
	"fmt"
	"slices"
)

// A Row is one piece of work that weir and its peers all do.
type Row struct {
	Name  string
	Lines []Line

	// MaxRounds, if set, bounds the rounds of a row that is slow and steady.
	MaxRounds int

	// Entrants is a function so that a row's traffic is on the heap only while it runs.
	Entrants func() []Entrant
}

// An Entrant is one side of a row.
type Entrant struct {
	Name  string
	Class Class

	// Measure starts afresh each time, and fails if any outcome was wrong.
	Measure func() (Sample, error)
}

// A Class says what an entrant is, so that like is compared with like. Classes
// combine as bits.
type Class uint8

// The classes.
const (
	Weir         Class = 1 << iota
	Bare               // no limiter
	Peer               // does the same work as weir
	FewerHeaders       // a peer that sets fewer rate-limit headers, or none
	Pipelined          // a peer on go-redis's AutoPipeline
	Reference          // weir on a simpler job
	Earlier            // weir at an earlier commit

	Everybody = ^Class(0)
)

// A Result holds one sample for each entrant and round.
type Result struct {
	Row      Row
	Entrants []Entrant
	Samples  [][]Sample
}

// Run measures the entrants of the given classes once in each round. Each round
// starts further down the list, so that nobody always has the same place. Unless
// everyPeer is set, those who are far behind in the first round run in no other.
func Run(row Row, rounds int, only Class, everyPeer bool) (Result, error) {
	if row.MaxRounds > 0 {
		rounds = min(rounds, row.MaxRounds)
	}
	entrants := slices.DeleteFunc(row.Entrants(), func(e Entrant) bool { return e.Class&only == 0 })
	n := len(entrants)
	result := Result{Row: row, Samples: make([][]Sample, n)}
	for _, e := range entrants {
		result.Entrants = append(result.Entrants, Entrant{Name: e.Name, Class: e.Class}) // Measure holds the traffic
	}
	var behind map[string]bool
	for round := range rounds {
		if round == 1 && !everyPeer {
			behind = result.farBehind()
		}
		for turn := range n {
			i := (turn + round*max(n/rounds, 1)) % n
			if behind[entrants[i].Name] {
				continue
			}
			sample, err := entrants[i].Measure()
			if err != nil {
				return Result{}, fmt.Errorf("%s: %s: %w", row.Name, entrants[i].Name, err)
			}
			result.Samples[i] = append(result.Samples[i], sample)
		}
	}
	return result, nil
}

// farBehind returns the peers that on every line are less than half as good as the best.
func (r Result) farBehind() map[string]bool {
	behind := map[string]bool{}
	for _, s := range r.Scores() {
		for _, p := range s.Peers {
			best := s.Peers[0].Ratio.Median
			was, seen := behind[p.Name]
			behind[p.Name] = (was || !seen) && best > 0 && p.Ratio.Median > 2*best
		}
	}
	return behind
}
