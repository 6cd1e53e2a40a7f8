package redisstore

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/internal/calendar"
	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

// This file packs what lua/batch.lua unpacks. Numbers are little-endian; amounts
// and times are doubles. None of it is stored.

// opRenew is the script's own operation beside those of package store.
const opRenew store.Op = 255

func decides(op store.Op) bool { return op == store.Take || op == store.Peek }

// traits says what the script can do with each algorithm that it has.
var traits = [math.MaxUint8 + 1]struct {
	weight int  // of a Take, where a fixed window's is 1
	merges bool // it can answer identical callers in one go
}{
	store.AlgSlidingWindow: {1, true},
	store.AlgSlidingLog:    {3, true},
	store.AlgFixedWindow:   {1, true},
	store.AlgTokenBucket:   {1, true},
	store.AlgLeakyBucket:   {1, false},
	store.AlgConcurrent:    {3, false},
	store.AlgUnlimited:     {1, true},
	store.AlgCalendar:      {1, true},
}

// opWeights says how many times as long as a Take each op that the script has may run.
var opWeights = [math.MaxUint8 + 1]int{store.Take: 1, store.Peek: 1, store.Settle: 2, store.Ban: 1, store.Restore: 4, store.Credit: 2, store.Alert: 2, opRenew: 1}

// checkCharges returns an error if the script lacks the op or an algorithm.
func checkCharges(op store.Op, charges []store.Charge) error {
	if opWeights[op] == 0 {
		return fmt.Errorf("redisstore: there is no op %d", op)
	}
	if op == store.Credit || op == store.Alert {
		return store.CheckQuotas(op, charges)
	}
	for i := range charges {
		if ch := &charges[i]; op != store.Ban && traits[ch.Limit.Algorithm()].weight == 0 {
			return fmt.Errorf("redisstore: rule %q: there is no algorithm %d", ch.Rule, ch.Limit.Algorithm())
		}
	}
	return nil
}

// A call is one caller's decision. It shares no memory with the caller, who may
// leave while it is in flight.
type call struct {
	op        store.Op
	tag       int
	charges   int
	early     bool // a later step of the same decision may yet refuse
	weight    int  // how long it may take Redis, in plain charges
	mergeable bool // the script can answer identical calls in one go

	// text is each charge's terms, record name, sorted set's name, dates and amounts.
	// Each of these follows its length.
	text string

	journey

	twin    *call // the next identical call of the batch
	reply   string
	now     int64
	later   int  // how many identical calls were taken after this one
	undated bool // the script ran nothing, for want of the right dates
	err     error
}

func costOf(ch *store.Charge) int {
	if ch.Limit.Algorithm() == store.AlgConcurrent {
		return 1
	}
	return ch.Cost
}

// pendingBelow returns how little a charge must leave for its cost to be pending.
// An early step that leaves room for many more can refuse nobody, and so is spared its Settle.
func (c *call) pendingBelow(ch *store.Charge) int64 {
	const many = 64
	switch {
	case ch.Limit.Algorithm() == store.AlgConcurrent:
	case ch.Provisional:
		return math.MaxInt64
	case c.early && ch.Limit.Admits(ch.Cost) && ch.Limit.Count() > 0:
		return many * int64(ch.Cost)
	}
	return 0
}

// newCall packs charges whose keys have the given digests. The results of an early
// Take make Provisional the charges that leave their counter nearly full.
func (s *Store) newCall(op store.Op, early bool, charges []store.Charge, digests []store.Digest) *call {
	c := &call{op: op, early: early, charges: len(charges), mergeable: decides(op)}
	var buf [512]byte
	b := slices.Grow(buf[:0], len(charges)*len(buf)/2)
	for i := range charges {
		ch := &charges[i]
		tag, key := tagOf(digests[i]), digests[i]
		trait := traits[ch.Limit.Algorithm()]
		c.tag, c.weight = tag, c.weight+max(trait.weight, 1)*opWeights[op]
		c.mergeable = c.mergeable && trait.merges && !ch.DryRun

		terms := len(b) + 2
		b = s.appendTerms(append(b, 0, 0), c, ch, i < len(charges)-1)
		binary.LittleEndian.PutUint16(b[terms-2:], uint16(len(b)-terms))
		start := len(b) + 2
		b = s.names.appendRecord(append(b, 0, 0), tag, ch.Rule, key)
		end := len(b)
		binary.LittleEndian.PutUint16(b[start-2:], uint16(end-start))
		if b = append(b, 0, 0); hasSet(ch.Limit) {
			b = appendSetSuffix(append(b, b[start:end]...), ch.Limit)
			binary.LittleEndian.PutUint16(b[end:], uint16(len(b)-end-2))
		}
		if end, b = len(b), append(b, 0, 0); isQuota(ch.Limit) {
			b = s.appendDates(b, ch)
			binary.LittleEndian.PutUint16(b[end:], uint16(len(b)-end-2))
		}
		if end, b = len(b), append(b, 0, 0); !decides(op) {
			b = appendAmounts(b, op, ch)
			binary.LittleEndian.PutUint16(b[end:], uint16(len(b)-end-2))
		}
	}
	c.text = string(b)
	return c
}

// appendClock appends the time and the least TTL, which only tests set.
func (s *Store) appendClock(b []byte) []byte {
	if s.testClock != nil {
		return appendDoubles(b, s.testClock(), time.Hour.Milliseconds())
	}
	return appendDoubles(b, 0, 0)
}

const (
	termsSize = 7 + 11*numberSize // TERMS_SIZE in lua/batch.lua

	// narrowWindow is the least window whose marks are not narrow: see lua/marks.lua.
	narrowWindow = 1 << 32
)

// appendTerms appends a charge's terms, in the order of lua/terms.lua. They begin
// with whether lua/usual.lua may take the charge, and what it needs for that.
// more says that the next charge is of the same call.
func (s *Store) appendTerms(b []byte, c *call, ch *store.Charge, more bool) []byte {
	op, l := c.op, ch.Limit
	if op == store.Ban {
		l = store.Unlimited()
	}
	kind, window, n, capacity := l.Algorithm(), micros.Of(l.Window()), int64(l.Count()), int64(l.Capacity())

	// What a charge does not need, or has among its amounts, is 0, so that more share their terms.
	var cost, span, receipt int64
	if decides(op) {
		cost, receipt = int64(costOf(ch)), receiptOf(op, ch)
	}
	asked := min(max(cost, 1), capacity+1) // what must fit
	switch {
	case kind == store.AlgCalendar:
		if asked = max(cost, 1); !decides(op) {
			span = ch.PeriodEnd
		}
	case kind == store.AlgConcurrent:
		span = micros.Of(s.leases.length)
	case kind == store.AlgLeakyBucket && op == store.Settle:
		span = micros.Of(ch.ResetAfter) // as Take gave it
	case kind == store.AlgLeakyBucket:
		span = micros.Of(ch.MaxWait)
	case kind == store.AlgSlidingWindow, kind == store.AlgSlidingLog, kind == store.AlgTokenBucket:
		span = micros.Of(max(ch.Hold, 0))
	}
	usual := op == store.Take && cost > 0 && !ch.Provisional &&
		(kind == store.AlgFixedWindow || kind == store.AlgSlidingWindow && window+span < narrowWindow)
	b = append(b, flag(usual), byte(kind), flag(more))
	b = appendDoubles(b, window, micros.Slice(kind == store.AlgSlidingLog, n, window), n, cost, span, c.pendingBelow(ch))
	b = append(b, byte(op), flag(decides(op) && !l.Admits(ch.Cost)), flag(ch.StartsBan), flag(ch.DryRun))
	b = appendDoubles(b, capacity, asked, micros.Of(ch.Ban), receipt)
	return binary.LittleEndian.AppendUint64(b, math.Float64bits(micros.Rate(float64(n), window)))
}

func receiptOf(op store.Op, ch *store.Charge) int64 {
	if op == store.Settle || isSlot(ch) {
		return ch.Receipt
	}
	return 0
}

// appendAmounts appends what few charges of an op that decides nothing have in common.
func appendAmounts(b []byte, op store.Op, ch *store.Charge) []byte {
	b = appendDoubles(b, int64(costOf(ch)), receiptOf(op, ch), int64(ch.Final), max(ch.Age.Microseconds(), 0), micros.Of(max(ch.Known, 0)))
	if l := ch.Limit; op == store.Restore && isQuota(l) {
		began := calendar.Around(l.Window(), ch.Anchor, ch.PeriodEnd-1)[1]
		b = appendDoubles(b, int64(ch.Credit), int64(ch.Alerted), began)
	}
	return b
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

// cutField cuts off a text that follows its length.
func cutField(s string) (field, rest string) {
	end := 2 + uint16At(s)
	return s[2:end], s[end:]
}
