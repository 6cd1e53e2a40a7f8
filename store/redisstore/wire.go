package redisstore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

// This file packs what lua/batch.lua unpacks, and the reverse. Numbers are
// little-endian; amounts and times are doubles. None of it is stored.

// opRenew is the script's own operation beside those of package store.
const opRenew = store.Ban + 1

const (
	headerSize = 2*8 + 2*2
	termsSize  = 5 + 12*8

	// A result that begins with takenNow is short: its receipt is the batch's time.
	takenNow        = 255
	shortResultSize = 1 + 2*8
	longResultSize  = shortResultSize + 1 + 4*8
)

// A call is one caller's decision. It shares no memory with the caller, who may
// leave while it is in flight.
type call struct {
	op        store.Op
	tag       int
	charges   int
	needs     features
	mergeable bool // the script can answer identical calls in one go

	// text is the op and then, for each charge, its terms, record name and
	// sorted set's name. Each name follows its length.
	text string

	over <-chan struct{} // if the caller left early, closed once the batch has ended

	twin  *call // the next identical call of the batch
	reply string
	now   int64
	later int // how many identical calls were taken after this one
	err   error
}

func costOf(ch *store.Charge) int {
	if ch.Limit.Algorithm() == store.AlgConcurrent {
		return 1
	}
	return ch.Cost
}

func (s *Store) newCall(op store.Op, charges []store.Charge, keyOf func(i int) (tag int, key store.Digest)) *call {
	c := &call{op: op, charges: len(charges), mergeable: op <= store.Peek}
	if op == store.Ban {
		c.needs = banning
	} else if op > store.Peek {
		c.needs = amending
	}
	var buf [512]byte
	b := append(buf[:0], byte(op))
	for i := range charges {
		ch := &charges[i]
		tag, key := keyOf(i)
		c.tag, c.needs = tag, c.needs|featureOf(ch.Limit.Algorithm())
		if ch.Ban > 0 && op <= store.Peek {
			c.needs |= banning
		}
		c.mergeable = c.mergeable && !ch.DryRun && ch.Limit.Algorithm() <= store.AlgTokenBucket

		b = s.appendTerms(b, op, ch)
		start := len(b) + 2
		b = s.names.appendRecord(append(b, 0, 0), tag, ch.Rule, key)
		end := len(b)
		binary.LittleEndian.PutUint16(b[start-2:], uint16(end-start))
		if b = append(b, 0, 0); hasSet(ch.Limit) {
			b = appendSetSuffix(append(b, b[start:end]...), ch.Limit)
			binary.LittleEndian.PutUint16(b[end:], uint16(len(b)-end-2))
		}
	}
	c.text = string(b)
	return c
}

// appendHeader appends what lua/prelude.lua reads.
func (s *Store) appendHeader(b []byte, records, terms int) []byte {
	var now, minTTL int64
	if s.testClock != nil {
		now, minTTL = s.testClock(), time.Hour.Milliseconds()
	}
	put := binary.LittleEndian.AppendUint16
	return put(put(appendDoubles(b, now, minTTL), uint16(records)), uint16(terms))
}

// appendTerms appends a charge's terms, in the order of lua/prelude.lua.
func (s *Store) appendTerms(b []byte, op store.Op, ch *store.Charge) []byte {
	l := ch.Limit
	kind, window, n, cost := l.Algorithm(), micros.Of(l.Window()), int64(l.Count()), int64(costOf(ch))
	shape, capacity := 8*window+int64(kind), int64(l.Capacity())
	asked := min(max(cost, 1), capacity+1) // what must fit

	// span is a lease's length, for Settle the ResetAfter that Take gave, or a leaky bucket's MaxWait.
	var span, final, receipt int64
	switch {
	case kind == store.AlgConcurrent:
		span, receipt = micros.Of(s.leases.length), ch.Receipt
	case op == store.Settle:
		span, final, receipt = micros.Of(ch.ResetAfter), int64(ch.Final), ch.Receipt
	case kind == store.AlgLeakyBucket:
		span = micros.Of(ch.MaxWait)
	}
	if n == 0 {
		kind = 0 // there is no counter
	}
	b = append(b, byte(kind), flag(!l.Admits(ch.Cost)), flag(ch.StartsBan && ch.Ban > 0), flag(ch.Provisional), flag(ch.DryRun))
	b = appendDoubles(b, shape, window, micros.Slice(kind == store.AlgSlidingLog, n, window), n, capacity, cost, asked, micros.Of(ch.Ban), span, final, receipt)
	return binary.LittleEndian.AppendUint64(b, math.Float64bits(micros.Rate(float64(n), window)))
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func appendDoubles(b []byte, values ...int64) []byte {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(float64(v)))
	}
	return b
}

func uint16At(s string) int { return int(s[0]) | int(s[1])<<8 }

func doubleAt(s string) int64 {
	return int64(math.Float64frombits(binary.LittleEndian.Uint64([]byte(s[:8]))))
}

// cutField cuts off a text that follows its length.
func cutField(s string) (field, rest string) {
	end := 2 + uint16At(s)
	return s[2:end], s[end:]
}

var errBadReply = errors.New("redisstore: the script's reply is cut short")

// readReply hands each call its part of the reply, which is the batch's time and
// then the rounds of each entry. entries are the first of each chain of twins.
func readReply(reply string, entries []*call) error {
	if len(reply) < 8 {
		return errBadReply
	}
	now, reply := doubleAt(reply), reply[8:]
	for _, c := range entries {
		for c != nil {
			size := roundSize(reply, c)
			if size > len(reply) {
				return errBadReply
			}
			count, round := uint16At(reply), reply[2:size]
			reply = reply[size:]
			for failed := count == 0; c != nil && (failed || count > 0); c = c.twin {
				if count--; failed {
					c.err = fmt.Errorf("redisstore: a counter is damaged: %s", round[2:])
				}
				c.reply, c.now, c.later = round, now, count
			}
		}
	}
	return nil
}

// roundSize returns the length of the round that reply begins with: a count of
// callers and their results, or a count of 0 and an error.
func roundSize(reply string, c *call) int {
	size := 2
	if len(reply) >= 2 && uint16At(reply) == 0 {
		if size += 2; len(reply) >= size {
			size += uint16At(reply[2:])
		}
		return size
	}
	for i := 0; i < c.charges && c.op <= store.Peek; i++ {
		if size < len(reply) && reply[size] == takenNow {
			size += shortResultSize
		} else {
			size += longResultSize
		}
	}
	return size
}

// results copies an answered call's results into its charges.
func (c *call) results(charges []store.Charge) error {
	r := c.reply
	for i := 0; c.err == nil && i < len(charges); i++ {
		ch := &charges[i]
		if c.op > store.Peek {
			ch.Err = nil
			continue
		}
		verdict := r[0]
		ch.Result = store.Result{Taken: true, Remaining: int(doubleAt(r[1:])), ResetAfter: micros.Duration(doubleAt(r[9:])), Receipt: c.now}
		if r = r[shortResultSize:]; verdict != takenNow {
			ch.Verdict, ch.Taken = store.Verdict(verdict), r[0] == 1
			ch.RetryAfter, ch.Delay = micros.Duration(doubleAt(r[1:])), micros.Duration(doubleAt(r[9:]))
			ch.BanLeft, ch.Receipt = micros.Duration(doubleAt(r[17:])), doubleAt(r[25:])
			r = r[longResultSize-shortResultSize:]
		}
		if ch.Taken {
			ch.Remaining += c.later * ch.Cost
		}
	}
	return c.err
}
