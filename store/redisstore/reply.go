package redisstore

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

// This file reads what lua/reply.lua packs: a list of little-endian doubles.

const (
	numberSize = 8

	takenSize   = 2 * numberSize // the usual result
	resultSize  = 9 * numberSize // any other, which begins with a negative number
	amendedSize = 3 * numberSize

	// Any result may follow a few numbers on a quota's period, which begin with periodMark.
	periodSize = 6 * numberSize
	periodMark = -100
)

var errBadReply = errors.New("redisstore: the script's reply is cut short")

// numberAt returns the ith number of s.
func numberAt(s string, i int) int64 {
	return int64(math.Float64frombits(binary.LittleEndian.Uint64([]byte(s[i*numberSize:][:numberSize]))))
}

func durationAt(s string, i int) time.Duration { return micros.Duration(numberAt(s, i)) }

// readReply hands each call its part of the reply, which is the batch's time and
// then the rounds of each entry. entries are the first of each chain of twins. A
// round is a result for each charge and, if several callers are left, how many it is for.
func readReply(reply string, entries []*call) error {
	if len(reply) < numberSize {
		return errBadReply
	}
	now, reply := numberAt(reply, 0), reply[numberSize:]
	undated := reply == ""
	for _, c := range entries {
		for ; c != nil && undated; c = c.twin {
			c.now, c.undated = now, true
		}
		for c != nil {
			size, callers := c.resultsSize(reply), 1
			if c.twin != nil {
				size += numberSize
			}
			if size > len(reply) {
				return errBadReply
			}
			if c.twin != nil {
				callers = int(numberAt(reply[size-numberSize:], 0))
			}
			for ; c != nil && callers > 0; c = c.twin {
				callers--
				c.reply, c.now, c.later = reply[:size], now, callers
			}
			reply = reply[size:]
		}
	}
	return nil
}

// resultsSize returns the length of c's results, with which reply begins.
func (c *call) resultsSize(reply string) (size int) {
	next := func() int64 {
		if size+numberSize > len(reply) {
			return 0
		}
		return numberAt(reply[size:], 0)
	}
	for range c.charges {
		if next() == periodMark {
			size += periodSize
		}
		switch {
		case !decides(c.op):
			size += amendedSize
		case next() >= 0:
			size += takenSize
		default:
			size += resultSize
		}
	}
	return size
}

// cutPeriod cuts off what may come before a result.
func cutPeriod(reply string) (period, rest string) {
	if numberAt(reply, 0) != periodMark {
		return "", reply
	}
	return reply[:periodSize], reply[periodSize:]
}

// readPeriod completes a quota's result. If the script has told nothing, it has no
// credit, alert or open estimate, and ResetAfter is the end of its period.
func (c *call) readPeriod(ch *store.Charge, period string) {
	if period == "" {
		ch.PeriodEnd = c.now + ch.ResetAfter.Microseconds()
		return
	}
	ch.Credit, ch.Alerted, ch.PeriodEnd = int(numberAt(period, 1)), uint16(numberAt(period, 2)), numberAt(period, 3)
	ch.Open, ch.ResetAfter = int(numberAt(period, 5)), max(ch.ResetAfter, micros.Duration(ch.PeriodEnd-c.now))
}

// results copies an answered call's results into its charges.
func (c *call) results(charges []store.Charge) error {
	switch {
	case c.err != nil:
	case c.undated:
		return errDates
	case decides(c.op):
		c.decided(charges)
	default:
		c.amended(charges)
	}
	return c.err
}

// decided reads the results of a Take or Peek, which come last charge first.
func (c *call) decided(charges []store.Charge) {
	r := c.reply
	for i := range slices.Backward(charges) {
		ch := &charges[i]
		var period string
		period, r = cutPeriod(r)
		first := int(numberAt(r, 0))
		if first >= 0 {
			ch.Result = store.Result{Taken: true, Remaining: first, Used: ch.Limit.Capacity() - first, ResetAfter: durationAt(r, 1), Receipt: c.now}
			r = r[takenSize:]
		} else {
			ch.Result = store.Result{
				Verdict: store.Verdict(-1 - first), Taken: numberAt(r, 1) == 1, Remaining: int(numberAt(r, 2)), Used: int(numberAt(r, 3)),
				ResetAfter: durationAt(r, 4), RetryAfter: durationAt(r, 5), Delay: durationAt(r, 6), BanLeft: durationAt(r, 7), Receipt: numberAt(r, 8),
			}
			r = r[resultSize:]
		}
		if isQuota(ch.Limit) && ch.Limit.Count() > 0 {
			if c.readPeriod(ch, period); first >= 0 {
				ch.Used += ch.Credit
			}
		}
		if ch.Taken && ch.Limit.Count() > 0 {
			ch.Provisional = ch.Provisional || int64(ch.Remaining) < c.pendingBelow(ch)
			ch.Remaining += c.later * ch.Cost
			ch.Used -= c.later * ch.Cost
			leaveOpen(ch, c.later*ch.Cost)
		}
	}
}

// leaveOpen takes cost like a charge's own out of what its result says is open.
func leaveOpen(ch *store.Charge, cost int) {
	if ch.Provisional {
		ch.Open = max(ch.Open-cost, 0)
	}
}

func (c *call) amended(charges []store.Charge) {
	rest := c.reply
	for i := range charges {
		ch := &charges[i]
		period, r := cutPeriod(rest)
		if ch.Err, rest = nil, r[amendedSize:]; c.op == store.Ban || c.op == opRenew {
			continue
		}
		if c.op == store.Credit || c.op == store.Alert {
			if ch.Taken = numberAt(period, 4) == 1; !isQuota(ch.Limit) {
				ch.Result = store.Result{Taken: ch.Taken, BanLeft: durationAt(r, 1)}
				continue
			}
		}
		ch.Used, ch.ResetAfter, ch.Receipt = int(numberAt(r, 0)), durationAt(r, 1), numberAt(r, 2)
		if period != "" {
			c.readPeriod(ch, period)
		}
	}
}
