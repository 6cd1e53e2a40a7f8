package overload

import (
	"hash/maphash"
	"math/bits"
)

const (
	clientCells = 1 << 12

	// A client that sends less than one request in 2^lightest is not told from others like it.
	lightest = 8
)

// clients estimates each key's share of the last few seconds' requests, in fixed
// memory and without keeping a key. A key counts in two cells and the lower is
// believed, so a light client is taken for a heavy one only if it shares both.
type clients struct {
	seed     maphash.Seed
	cells    [2][clientCells]uint32
	total    uint32
	halvedAt seconds
}

// lightness counts a request, and returns how often its key's share can be doubled.
func (c *clients) lightness(key string, now seconds) int {
	if now-c.halvedAt >= 1 {
		c.halvedAt, c.total = now, c.total/2
		for i := range clientCells {
			c.cells[0][i] /= 2
			c.cells[1][i] /= 2
		}
	}
	hash := maphash.String(c.seed, key)
	a, b := &c.cells[0][hash%clientCells], &c.cells[1][hash>>32%clientCells]
	*a, *b, c.total = *a+1, *b+1, c.total+1
	return min(bits.Len32(c.total/min(*a, *b)), lightest)
}
