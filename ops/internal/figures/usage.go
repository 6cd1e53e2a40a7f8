package figures

import "github.com/weir/weir/store"

// A Near is a key that has used at least half of a limit.
type Near struct {
	Client
	Usage
	Quiet float64 `json:"quiet,omitempty"` // seconds since a request showed that
}

// Usage is where a key stands against one limit.
type Usage struct {
	Limit      store.Limit `json:"limit"`
	Anchor     anchor      `json:"anchor,omitzero"`
	Capacity   int         `json:"capacity"`
	Remaining  int         `json:"remaining"`
	ResetAfter float64     `json:"reset"` // seconds
}

// share returns how much is used, in millionths.
func (u Usage) share() int64 { return shareOf(u.Capacity, u.Remaining) }

// rank orders keys by their share, but for those with nothing left: they come last,
// so that they cannot hide a key that can still be warned.
func (u Usage) rank() int64 {
	if u.Remaining == 0 {
		return 1
	}
	return u.share()
}

func shareOf(capacity, remaining int) int64 {
	return int64(1e6 * float64(capacity-remaining) / float64(max(capacity, 1)))
}
