package overload

import "math"

// A sample sums up some response times.
type sample struct{ n, sum, squares, last, jumps float64 }

func (s *sample) add(took seconds) {
	if s.n > 0 {
		s.jumps += math.Abs(took - s.last)
	}
	s.n, s.sum, s.squares, s.last = s.n+1, s.sum+took, s.squares+took*took, took
}

// jitter is like spread, but leaves out a steady rise.
func (s *sample) jitter() float64 { return s.jumps / max(s.sum, 1e-9) }

func (s *sample) mean() seconds { return s.sum / max(s.n, 1) }

// spread is the standard deviation, as a share of the mean.
func (s *sample) spread() float64 {
	if s.sum == 0 {
		return 0
	}
	return math.Sqrt(max(s.squares*s.n/(s.sum*s.sum)-1, 0))
}

// doubt is the standard error, as a share of the mean.
func (s *sample) doubt() float64 { return s.spread() / math.Sqrt(max(s.n, 1)) }
