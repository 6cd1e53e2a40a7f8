package breaker

import "time"

// A Guard is one request's passage through one breaker.
type Guard struct {
	Set     *Set
	Key     string
	DryRun  bool // the request goes on even if it is refused
	Refused bool

	leave func(Outcome) // nil unless the request is inside
}

// Guards are all of one request's.
type Guards []Guard

// Enter enters every breaker or none. It returns the index of the one that refused, or -1.
func (gs Guards) Enter() (refused int, retryAfter time.Duration) {
	for i := range gs {
		g := &gs[i]
		g.leave, retryAfter = g.Set.Enter(g.Key)
		if g.Refused = g.leave == nil; g.Refused && !g.DryRun {
			gs.Leave(Excluded)
			return i, retryAfter
		}
	}
	return -1, 0
}

// Leave leaves the breakers that the request is still inside.
func (gs Guards) Leave(o Outcome) {
	for i := range gs {
		if leave := gs[i].leave; leave != nil {
			gs[i].leave = nil
			leave(o)
		}
	}
}

// Timeout returns the shortest that applies to the request, or 0.
func (gs Guards) Timeout() (shortest time.Duration) {
	for _, g := range gs {
		if d := g.Set.settings.Timeout; d > 0 && !g.DryRun && (shortest == 0 || d < shortest) {
			shortest = d
		}
	}
	return shortest
}
