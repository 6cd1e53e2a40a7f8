package memstore

import (
	"math"

	"github.com/weir/weir/internal/micros"
)

// roll moves a fixed window on to the one that holds now. Only debt outlives a
// window, and fills the next ones.
func (c *counter) roll(q *quota, now int64) {
	if now < c.at+q.window {
		return
	}
	passed := (now - c.at) / q.window
	owed := max(c.debt()-float64(passed-1)*q.n, 0)
	c.used = min(owed, q.n)
	c.setDebt(owed - c.used)
	c.at += passed * q.window
	if owed == 0 {
		c.at = now // a higher count has paid the debt early
	}
	c.renew(c.at)
}

// rolledAt returns the start of the first window by which so many units have gone.
func (c *counter) rolledAt(q *quota, units float64) int64 {
	return c.at + q.windows(1+math.Ceil(max(units-c.used, 0)/max(q.n, 1)))
}

// windows returns the length of n windows.
func (q *quota) windows(n float64) int64 { return int64(min(n*float64(q.window), micros.Max)) }
