package memstore

import (
	"slices"
	"sort"
)

// This file changes the past of a sliding window or log: late charges and refunds.

// maxEarlier is how many marks before its own one refund may visit.
const maxEarlier = 64

// spread puts every mark in the annex, the newest too, and returns the index of
// the first from a time on. gather must follow.
func (c *counter) spread(at int64) (x *annex, i int) {
	if x = c.extended(); c.older > 0 {
		c.listAll()
	}
	x.marks = append(x.marks, c.newest())
	listed := c.listed()
	return x, int(x.head) + sort.Search(len(listed), func(i int) bool { return listed[i].at >= at })
}

func (c *counter) gather() {
	listed := c.listed()
	if c.older = 0; len(listed) > 0 {
		newest := listed[len(listed)-1]
		c.oldest, c.at, c.older = listed[0].at, newest.at, c.used-newest.count
		c.annex.marks = c.annex.marks[:len(c.annex.marks)-1]
	}
}

// insert adds count at any time. Those in one slice share a mark with the later time.
func (c *counter) insert(at int64, count float64, slice int64) {
	switch {
	case count <= 0:
		return
	case c.used == 0 || at >= c.at:
		c.oldest = min(c.oldest, at)
		c.record(at, count, slice)
		return
	}
	start := at - c.intoSlice(at, slice)
	switch x, i := c.spread(at); {
	case x.marks[i].at < start+slice:
		x.marks[i].count += count
	case i > int(x.head) && x.marks[i-1].at >= start:
		x.marks[i-1] = mark{at, x.marks[i-1].count + count}
	default:
		x.marks = slices.Insert(x.marks, i, mark{at, count})
	}
	c.used += count
	c.gather()
}

// unrecord takes count out of the mark that holds the charge made at a time. If
// that has too little, since the charge became debt, earlier marks give the rest.
func (c *counter) unrecord(at int64, count float64) {
	if c.older == 0 { // one mark, which needs no annex
		c.used = max(c.used-count, 0)
		return
	}
	x, own := c.spread(at)
	for i := min(own, len(x.marks)-1); count > 0 && i >= max(int(x.head), own-maxEarlier); i-- {
		taken := min(count, x.marks[i].count)
		count, c.used = count-taken, c.used-taken
		if x.marks[i].count -= taken; x.marks[i].count == 0 {
			x.marks = slices.Delete(x.marks, i, i+1)
		}
	}
	c.gather()
}
