package ledger

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/store"
)

const (
	refusalLife   = time.Second
	refusalShards = 16
	refusedKeys   = 2048 // in each shard
)

// A refusalMemory answers for a shared store about keys that it has just
// refused, so that a flood barely reaches it. It also knows the bans that this
// instance has seen, for an outage.
type refusalMemory struct {
	anyUntil atomic.Pointer[time.Time] // no refusal outlives this; nil if none is left
	shards   [refusalShards]struct {
		sync.Mutex
		keys map[refusedID]*refusedKey
	}
}

type refusedID struct {
	rule string
	key  store.Digest
}

type refusedKey struct {
	refusals []refusal
	banEnd   time.Time
}

// A refusal answers for its own limit, at its cost or a higher one, to a caller
// that would not queue for longer.
type refusal struct {
	limit       store.Limit
	cost        int
	maxWait     time.Duration
	result      store.Result
	seen, until time.Time
}

// with runs f on the shard's keys, under its lock.
func (m *refusalMemory) with(id refusedID, f func(keys map[refusedID]*refusedKey)) {
	sh := &m.shards[id.key[0]%refusalShards]
	sh.Lock()
	defer sh.Unlock()
	if sh.keys == nil {
		sh.keys = map[refusedID]*refusedKey{}
	}
	f(sh.keys)
}

func idOf(ch *store.Charge) refusedID { return refusedID{ch.Rule, store.DigestOf(ch.Key)} }

// lasting reports whether only time can end a refusal. A slot or a provisional
// charge may come back at any moment, and a turn depends on the caller's deadline.
func lasting(ch *store.Charge) bool {
	switch ch.Verdict {
	case store.Banned:
		return true
	case store.Exceeded, store.QueueFull:
		return !ch.DryRun && !ch.Provisional && (ch.Limit.Algorithm() == store.AlgLeakyBucket) == (ch.Verdict == store.QueueFull)
	default:
		return false
	}
}

// remember keeps the store's refusals of a call that was sent at the given time.
func (m *refusalMemory) remember(a *Request, sent time.Time) {
	for i := range a.Charges {
		ch, ln := &a.Charges[i], &a.Lines[i]
		if ln.place != inStore || !lasting(ch) || ln.Settles && ch.Verdict != store.Banned {
			continue
		}
		life := min(refusalLife, ch.RetryAfter)
		if ch.BanLeft > 0 {
			life = min(life, ch.BanLeft)
		}
		r := refusal{ch.Limit, max(ch.Cost, 1), ch.MaxWait, ch.Result, time.Now(), sent.Add(life)}
		id := idOf(ch)
		m.with(id, func(keys map[refusedID]*refusedKey) {
			k := keys[id]
			if k == nil {
				makeRoom(keys, r.seen)
				k = new(refusedKey)
				keys[id] = k
			}
			k.refusals = append(slices.DeleteFunc(k.refusals, func(old refusal) bool {
				return old.limit == r.limit || !old.until.After(r.seen)
			}), r)
			if ch.BanLeft > 0 {
				k.banEnd = r.seen.Add(ch.BanLeft)
			}
		})
		m.anyUntil.Store(new(r.seen.Add(refusalLife)))
	}
}

// makeRoom drops a key from a full shard: one that is not banned, if a small sample has one.
func makeRoom(keys map[refusedID]*refusedKey, now time.Time) {
	if len(keys) < refusedKeys {
		return
	}
	tries := 16
	for id, k := range keys {
		if tries--; k.banEnd.Before(now) || tries == 0 {
			delete(keys, id)
			return
		}
	}
}

// recall refuses the request from memory if it can. It cannot where the store
// might find an excess that starts a ban, or a cost can never fit.
func (m *refusalMemory) recall(a *Request) (refused bool) {
	anyUntil := m.anyUntil.Load()
	if anyUntil == nil {
		return false
	}
	now := time.Now()
	if now.After(*anyUntil) {
		m.anyUntil.CompareAndSwap(anyUntil, nil)
		return false
	}
	mustAsk := false
	for i := range a.Charges {
		ch := &a.Charges[i]
		if !ch.DryRun && ch.Limit.Admits(ch.Cost) && m.answer(ch, now) {
			a.Lines[i].place, refused = recalled, true
		}
		mustAsk = mustAsk || !ch.Limit.Admits(ch.Cost) && !ch.DryRun || ch.StartsBan && ch.Verdict != store.Banned
	}
	if refused && mustAsk {
		for i := range a.Charges {
			a.Charges[i].Result, a.Lines[i].place = store.Result{}, unanswered
		}
	}
	return refused && !mustAsk
}

func (m *refusalMemory) answer(ch *store.Charge, now time.Time) (found bool) {
	id := idOf(ch)
	m.with(id, func(keys map[refusedID]*refusedKey) {
		k := keys[id]
		for i := 0; k != nil && i < len(k.refusals) && !found; i++ {
			r := &k.refusals[i]
			found = r.limit == ch.Limit && r.cost <= max(ch.Cost, 1) && now.Before(r.until) &&
				(r.result.BanLeft == 0 && ch.MaxWait <= r.maxWait || r.result.BanLeft > 0 && ch.Ban > 0)
			if found {
				age := max(now.Sub(r.seen), 0)
				ch.Result = store.Result{
					Verdict: r.result.Verdict, Remaining: r.result.Remaining,
					RetryAfter: r.result.RetryAfter - age, ResetAfter: r.result.ResetAfter - age, BanLeft: max(r.result.BanLeft-age, 0),
				}
			}
		}
	})
	return found
}

// recallBan refuses a charge whose key was banned when the store last said so.
func (m *refusalMemory) recallBan(ch *store.Charge) (banned bool) {
	if ch.Ban == 0 {
		return false
	}
	id := idOf(ch)
	m.with(id, func(keys map[refusedID]*refusedKey) {
		if k := keys[id]; k != nil {
			if left := time.Until(k.banEnd); left > 0 {
				ch.Result, banned = store.Result{Verdict: store.Banned, RetryAfter: left, ResetAfter: left, BanLeft: left}, true
			}
		}
	})
	return banned
}

// forgetRefusals follows a refund, which may have made room.
func (m *refusalMemory) forgetRefusals(ch *store.Charge) {
	id := idOf(ch)
	m.with(id, func(keys map[refusedID]*refusedKey) {
		if k := keys[id]; k != nil {
			k.refusals = nil
		}
	})
}

func (m *refusalMemory) forget(id refusedID) {
	m.with(id, func(keys map[refusedID]*refusedKey) { delete(keys, id) })
}
