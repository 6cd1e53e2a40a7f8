package overload

import "github.com/weir/weir/internal/guard"

// A seat is a request that is in flight.
type seat struct {
	shedder    *shedder
	route      *route
	began      seconds
	generation int
}

const unseated = -2 // a generation that is forgotten from the start

// maxSpare seats are kept for further requests, which then allocate nothing.
const maxSpare = 256

func (t *seat) Restart() { t.began = t.shedder.clock() }

func (t *seat) Leave(o guard.Outcome) { t.shedder.leave(t, o != guard.Excluded) }

// seats counts the requests that the limit is about. They are kept in two
// generations, and the older is forgotten at each turn. So a stream, a WebSocket or
// a request that hangs gives up its seat after a few usual response times.
type seats struct {
	generation int
	young, old int
	turnedAt   seconds
	spare      []*seat

	// Since the last review:
	freed         int
	used, offered seconds // seats, times how long
}

func (s *seats) get() *seat {
	last := len(s.spare) - 1
	if last < 0 {
		return new(seat)
	}
	t := s.spare[last]
	s.spare = s.spare[:last]
	return t
}

func (s *seats) put(t *seat) {
	if len(s.spare) < maxSpare {
		s.spare = append(s.spare, t)
	}
}

func (s *seats) taken() int { return s.young + s.old }

func (s *seats) take(t *seat) {
	t.generation = s.generation
	s.young++
}

// free reports whether the request still had its seat.
func (s *seats) free(t *seat) bool {
	switch t.generation {
	case s.generation:
		s.young--
	case s.generation - 1:
		s.old--
	default:
		return false
	}
	s.freed++
	return true
}

func (s *seats) turn(now seconds) {
	s.freed += s.old
	s.generation, s.old, s.young, s.turnedAt = s.generation+1, s.young, 0, now
}

// elapse notes that time has passed under a limit.
func (s *seats) elapse(d seconds, limit int) {
	s.used += d * float64(s.taken())
	s.offered += d * float64(limit)
}

// supply returns how many requests the limit could have let through since the last call.
func (s *seats) supply() float64 {
	supply := float64(s.freed+1) * max(s.offered/(s.used+1e-9), 1)
	s.freed, s.used, s.offered = 0, 0, 0
	return supply
}
