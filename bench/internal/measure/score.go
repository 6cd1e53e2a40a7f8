package measure

import (
	"cmp"
	"slices"
)

// A Score is a line with its figures.
type Score struct {
	Line
	Title string
	Weir  Figure
	Peers []Figure // the best first
}

// A Figure is an entrant's median over the rounds.
type Figure struct {
	Name          string
	Value, Allocs float64
	HasAllocs     bool

	// Ratio is how many times as good weir was as this peer, round by round.
	Ratio Spread
}

// A Spread sums up the rounds. It is zero if there were none.
type Spread struct{ Min, Median, Max float64 }

// Met reports whether every goal of the target is met.
func (s Score) Met() bool {
	return !slices.ContainsFunc(s.Target, func(g Goal) bool { return !g.met(s) })
}

// Scores reads the result in each of the ways that its row lists.
func (r Result) Scores() []Score {
	weir := r.find(Weir)
	var scores []Score
	for _, line := range r.Row.Lines {
		s := Score{Line: line, Title: r.Row.Name, Weir: r.figure(line, weir)}
		if line.Name != "" {
			s.Title += ": " + line.Name
		}
		for i, e := range r.Entrants {
			if e.Class&line.Against != 0 {
				peer := r.figure(line, i)
				peer.Ratio = ratios(line.Metric, r.values(line, line.Metric, weir), r.values(line, line.Metric, i))
				s.Peers = append(s.Peers, peer)
			}
		}
		slices.SortFunc(s.Peers, func(a, b Figure) int { return cmp.Compare(a.Value, b.Value) })
		if line.Metric.HigherIsBetter {
			slices.Reverse(s.Peers)
		}
		scores = append(scores, s)
	}
	return scores
}

func (r Result) find(c Class) int {
	return slices.IndexFunc(r.Entrants, func(e Entrant) bool { return e.Class == c })
}

func (r Result) figure(line Line, entrant int) Figure {
	_, counted := r.Samples[entrant][0][Allocs]
	return Figure{
		Name:      r.Entrants[entrant].Name,
		Value:     spreadOf(r.values(line, line.Metric, entrant)).Median,
		Allocs:    max(spreadOf(r.values(line, Allocs, entrant)).Median, 0),
		HasAllocs: counted && (line.Metric == Time || line.Metric == Rate),
	}
}

func (r Result) values(line Line, m *Metric, entrant int) []float64 {
	var values []float64
	for round, sample := range r.Samples[entrant] {
		v := sample[m]
		if line.Added {
			v -= r.Samples[r.find(Bare)][round][m]
		}
		values = append(values, v)
	}
	return values
}

// ratios leaves out a round in which noise has made an added time zero or less.
func ratios(m *Metric, weir, peer []float64) Spread {
	if m.HigherIsBetter {
		weir, peer = peer, weir
	}
	var each []float64
	for round := range min(len(weir), len(peer)) {
		if weir[round] > 0 && peer[round] > 0 {
			each = append(each, peer[round]/weir[round])
		}
	}
	return spreadOf(each)
}

func spreadOf(values []float64) Spread {
	n := len(values)
	if n == 0 {
		return Spread{}
	}
	slices.Sort(values)
	return Spread{values[0], (values[(n-1)/2] + values[n/2]) / 2, values[n-1]}
}
