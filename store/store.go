// Package store is the contract between a limiter and the place where it counts.
//
// Programs that only use weir need nothing here: package core has the same
// constructors of [Limit]. To count in another database, implement [Store] and
// prove it with package storetest. [Remote], [Recoverable], [Fleet] and [Reporter]
// are optional.
//
// A counter is identified by rule, key, algorithm and window, so a change of
// count keeps what was used. A ban is identified by rule and key. Stores work
// in whole microseconds of their own clock, and round windows and bans up.
package store

import (
	"context"
	"time"
)

// A Store holds counters. It must be safe for concurrent use.
type Store interface {
	// Apply carries out op on the charges as one atomic step, and fills in
	// each one's Result. The charges name different counters, their limits
	// are valid, their costs are not negative, and those of one rule are
	// adjacent. Apply returns when ctx ends, and does not keep the slice.
	//
	// An op or an algorithm that the store does not know is an error.
	// An error means that every charge failed. A store that can fail in part
	// sets Result.Err on those charges and returns nil.
	Apply(ctx context.Context, op Op, charges []Charge) error

	// Reset forgets every counter and the ban of a rule and key, and reports
	// whether there was any.
	Reset(ctx context.Context, rule, key string) (found bool, err error)
}

// An Op is what [Store.Apply] does with its charges.
type Op uint8

const (
	// Take makes all of the charges if all of them fit, and otherwise none.
	Take Op = iota

	// Peek reports what Take would refuse. It charges nothing and starts no ban.
	Peek

	// Settle corrects charges that were taken from their Cost to their Final
	// cost. It gets them with the Result that Take gave, and leaves its verdict alone.
	//
	// Extra cost is charged now. What exceeds the limit is debt, paid off at
	// Count per window and capped at [MaxDebtWindows] windows. A refund goes
	// only to the window that was charged; a token bucket gets back at most the
	// cost less what it has refilled since. A Concurrent slot is released
	// whatever Final is. A leaky bucket's turn is given back if Final is 0 and
	// no later turn has been given.
	//
	// A charge with no Receipt and a Cost of 0 was never taken: it was served
	// while the store could not be reached. Its Final is charged as of Age ago,
	// and starts no ban. A fixed window that is running takes it whatever its
	// age, and a bucket, leaky too, takes it now. The charge gets a Receipt and a
	// ResetAfter, with which it can be corrected like any other. A quota takes it
	// unless the charge has a PeriodEnd that has passed.
	Settle

	// Ban bans each charge's rule and key for its Ban from now, unless a ban
	// that ends later is in force. It fills in no Result but Err.
	Ban

	// Restore writes back what a [Recoverable] store has lost. No other store gets it.
	//
	// A charge says that, Known ago, its counter held at least Cost that is no
	// older than Age; for a bucket, that Cost has still to refill. Both spans count
	// back from now. Restore adds what earlier Restores have not, on top of what was
	// charged since the loss, so several callers do not add up. A counter that is
	// older than the caller's knowledge has survived in part, and is only raised to
	// Cost. With an Unlimited limit, the charge restores a ban that has Ban left.
	// Knowledge from before a Reset is ignored.
	//
	// A quota's charge also brings its Credit, Alerted and PeriodEnd. Its Cost leaves out
	// what was Open, and a counter that has survived drops what it has Open. The Settle
	// of a Provisional charge that was so lost or dropped charges the whole of its Final.
	Restore

	// Credit adds Final to the credit of a quota's running period, within 0 and
	// [MaxCredit], and sets Taken. It does not if the charge has a PeriodEnd that has passed.
	//
	// A charge with an Unlimited limit may come before the quota's, and stands for
	// the credit's id. If its key is banned, the credit is not added. Otherwise the key
	// is banned for its Ban. It gets a BanLeft either way.
	Credit

	// Alert sets a quota's Alerted to Final, and sets Taken, if that is higher and
	// the period's usage has reached Final percent of the limit and credit. Provisional
	// cost is no usage until it is settled or, if this charge is Provisional too,
	// until it has been open for longer than [UnsettledFor] allows.
	Alert
)

const (
	// MaxDebtWindows is the most debt that a counter keeps, in windows.
	MaxDebtWindows = 10

	// BusyHint is the RetryAfter of a full Concurrent limit, and the ResetAfter
	// of one in use, since nobody knows when a slot will be released.
	// It is also the longest RetryAfter of an Unsettled charge.
	BusyHint = time.Second

	// UnsettledFor is how long a Provisional charge is sure to be told apart from
	// spent cost. After twice that it counts as spent, since its caller may have died.
	UnsettledFor = time.Minute
)

// A Charge asks one counter for room.
type Charge struct {
	Rule  string
	Key   string // empty only for a rule that has one counter for everybody
	Limit Limit  // Unlimited has no counter: only the ban is checked

	// Digest, if it is not zero, is DigestOf the key. A [Recoverable] store must
	// then go by it, since Key may have been left out.
	Digest Digest

	// Cost is how much to take. A cost of 0 takes nothing, and fits when 1
	// would. Concurrent takes one slot whatever the cost.
	Cost int

	// Final is the corrected cost, for Settle.
	Final int

	// Age and Known are for a late Settle and for Restore, which explain them.
	Age, Known time.Duration

	// Anchor says when a quota's periods begin: see [Limit.Period]. It matters only
	// to a counter that has no period running.
	Anchor time.Time

	// Hold is for a [Reserver], which explains it.
	Hold time.Duration

	// Ban, if positive, has the key's ban checked, and is the length of one
	// that this charge starts.
	Ban time.Duration

	// MaxWait is how long the caller can wait for its turn at a leaky bucket.
	MaxWait time.Duration

	// StartsBan bans the key if this charge exceeds a window, a token bucket or
	// a leaky bucket's queue, and no ban is in force. The charge is then
	// reported as Banned.
	StartsBan bool

	// Provisional promises a Settle with the same flag. Until then, a charge
	// that would fit but for this cost is Unsettled, and starts no ban.
	Provisional bool

	// DryRun keeps the charge from refusing the others. It is taken if they
	// are, and every charge of its own rule fits.
	DryRun bool

	// Shared marks a counter that many clients use. A store should charge it
	// last if it cannot be atomic, and keep it when short of room.
	Shared bool

	Result
}

// A Result is a store's answer to one [Charge].
type Result struct {
	Verdict Verdict
	Taken   bool

	// Alerted is the highest share of a quota, in percent, that has had an [Alert].
	Alerted uint16

	// Remaining is what is left, after this charge if it was taken. It is 0
	// for a banned key, and never negative.
	Remaining int

	// Used is what the counter holds, with any debt, whatever the limit and the
	// ban. Under a count of 0 it is as of the last charge. Only a [Recoverable]
	// store need set it, except for a quota.
	Used int

	// Open is the part of a quota's Used that is Provisional and not settled, however
	// old it is. Only a [Recoverable] store need set it.
	Open int

	// Credit is what has been added to a quota for this period, and PeriodEnd is when
	// that ends, in Unix microseconds. Every op on a quota whose count is not 0 sets
	// both, with Used, Alerted and a ResetAfter that lasts at least until then.
	Credit    int
	PeriodEnd int64

	// RetryAfter is when the same charge would fit: the later of the limit's
	// own wait and the end of a ban. It is 0 for Fits and Never.
	RetryAfter time.Duration

	// ResetAfter is when the counter is idle again and any ban is over.
	ResetAfter time.Duration

	// Delay is how long a charge that fits a leaky bucket waits for its turn.
	Delay time.Duration

	// BanLeft is how much longer the key is banned.
	BanLeft time.Duration

	// Receipt is the store's own note of a taken charge, for Settle. It is
	// never 0 for one that has a counter.
	Receipt int64

	// UnixMicro is the time of the decision on the caller's wall clock. A
	// store that has read the clock anyway may set it, to save the caller that.
	UnixMicro int64

	// Err is why this charge has no answer, where others have.
	Err error
}

// A Verdict says whether a [Charge] fits, and if not, why.
type Verdict uint8

// The verdicts. Never comes before Banned, and Banned before the others.
const (
	Fits        Verdict = iota
	Exceeded            // the allowance is used up, or a turn is beyond MaxWait
	Never               // the limit does not admit this cost (see [Limit.Admits]), or a quota and its credit are less
	Banned              // the key is banned
	QueueFull           // a leaky bucket has no place left
	Busy                // every Concurrent slot is held
	Unsettled           // it would fit if the Provisional cost came back
	QuotaUsedUp         // Exceeded, for a quota
)
