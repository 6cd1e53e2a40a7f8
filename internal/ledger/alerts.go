package ledger

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/rulelog"
	"github.com/weir/weir/store"
)

const (
	// maxDue bounds the quotas that wait to be looked at. One that finds no place
	// comes up again with its key's next request.
	maxDue = 1 << 16

	alertInterval = 250 * time.Millisecond // between tries, while the store fails
)

// alerts tells hooks when a quota's usage has passed a share of it.
//
// A request only notes that an answer looks like that. In the background the store is
// then asked for the alert, and gives each to one caller in the fleet.
type alerts struct {
	log   *slog.Logger
	claim func(ch *store.Charge) (again bool) // makes a [store.Alert]
	hooks atomic.Pointer[[]*hook]             // lowest share first; nil if there is none

	mu      sync.Mutex
	due     map[quotaName]store.Charge
	working chan struct{} // closed when nothing is due any more
	full    rulelog.EveryMinute
}

type quotaName struct {
	rule, key string
	window    time.Duration
}

type hook struct {
	percent int
	tell    func(store.Charge)
}

// OnQuota has tell called, until remove is, with each [store.Alert] of this share that the store gives to this instance.
func (l *Ledger) OnQuota(percent int, tell func(store.Charge)) (remove func()) {
	h := &hook{percent, tell}
	l.alerts.edit(func(hooks []*hook) []*hook { return append(hooks, h) })
	return func() {
		l.alerts.edit(func(hooks []*hook) []*hook { return slices.DeleteFunc(hooks, func(its *hook) bool { return its == h }) })
	}
}

func (a *alerts) list() []*hook {
	if hooks := a.hooks.Load(); hooks != nil {
		return *hooks
	}
	return nil
}

func (a *alerts) edit(change func([]*hook) []*hook) {
	a.mu.Lock()
	defer a.mu.Unlock()
	hooks := change(slices.Clone(a.list()))
	slices.SortStableFunc(hooks, func(a, b *hook) int { return cmp.Compare(a.percent, b.percent) })
	if len(hooks) == 0 {
		a.hooks.Store(nil)
	} else {
		a.hooks.Store(&hooks)
	}
}

// next returns the lowest share that has a hook and has had no alert, or 0.
func (a *alerts) next(ch *store.Charge) int {
	for _, h := range a.list() {
		if h.percent > int(ch.Alerted) {
			return h.percent
		}
	}
	return 0
}

// Watch looks for an alert in an answer that the memory store has given past the ledger.
func (l *Ledger) Watch(ch *store.Charge) { l.alerts.see(ch) }

// seeAll looks at the store's answers to a request. An estimate is looked at when it is settled.
func (a *alerts) seeAll(op store.Op, r *Request) {
	for i := range r.Charges {
		ch, ln := &r.Charges[i], &r.Lines[i]
		if ln.place == inStore && !ln.Instance && (op == store.Settle || op == store.Take && (!ch.Taken || !ch.Provisional)) {
			a.see(ch)
		}
	}
}

func (a *alerts) see(ch *store.Charge) {
	if a.isReached(ch) {
		a.suspect(ch)
	}
}

func (a *alerts) isReached(ch *store.Charge) bool {
	next := a.next(ch)
	return next > 0 && ch.PeriodEnd != 0 && float64(ch.Used)*100 >= float64(next)*(float64(ch.Limit.Count())+float64(ch.Credit))
}

// suspect has a charge's quota looked at, as soon as the store knows all that this instance does.
func (a *alerts) suspect(ch *store.Charge) {
	if a.hooks.Load() == nil || ch.DryRun || !isQuota(ch.Limit) {
		return
	}
	due := aboutQuota(ch)
	due.Key = strings.Clone(ch.Key)
	due.Provisional = ch.Verdict == store.QuotaUsedUp // the key is refused, so an estimate that was never settled counts
	a.add(due)
}

func (a *alerts) add(ch store.Charge) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.due == nil {
		a.due = map[quotaName]store.Charge{}
	}
	name := quotaName{ch.Rule, ch.Key, ch.Limit.Window()}
	if before, ok := a.due[name]; ok || len(a.due) < maxDue {
		ch.Provisional = ch.Provisional || before.Provisional
		a.due[name] = ch
	} else if a.full.Due() {
		go a.log.Warn("weir: too many quota alerts are waiting; some will come with their key's next request") // the caller may hold a lock
	}
	if a.working == nil {
		a.working = make(chan struct{})
		go a.work()
	}
}

func (a *alerts) work() {
	for {
		a.mu.Lock()
		due := a.due
		if a.due = nil; len(due) == 0 {
			close(a.working)
			a.working = nil
			a.mu.Unlock()
			return
		}
		a.mu.Unlock()
		failed := false
		for _, ch := range due {
			if a.raise(ch) {
				a.add(ch)
				failed = true
			}
		}
		if failed {
			time.Sleep(alertInterval)
		}
	}
}

// raise claims a quota's alerts, lowest first, and reports whether to try again later.
func (a *alerts) raise(ch store.Charge) (again bool) {
	for ch.Final = a.next(&ch); ch.Final > 0; ch.Final = a.next(&ch) {
		if ch.Result = (store.Result{}); a.claim(&ch) {
			return true
		}
		if a.tell(ch); ch.Err != nil || int(ch.Alerted) < ch.Final || !a.isReached(&ch) {
			break
		}
	}
	return false
}

// tell calls the hooks, if the store has given this instance the alert.
func (a *alerts) tell(ch store.Charge) {
	for _, h := range a.list() {
		if h.percent == ch.Final && ch.Taken && ch.Err == nil {
			a.call(h, ch)
		}
	}
}

func (a *alerts) call(h *hook, ch store.Charge) {
	defer func() {
		if p := recover(); p != nil {
			a.log.Error("weir: an OnQuota hook panicked", "rule", ch.Rule, "percent", h.percent, "panic", p, "stack", string(debug.Stack()))
		}
	}()
	h.tell(ch)
}

// flush gives the alerts that are due a moment to be told.
func (a *alerts) flush() {
	a.mu.Lock()
	working := a.working
	a.mu.Unlock()
	if working != nil {
		select {
		case <-working:
		case <-time.After(closePatience):
		}
	}
}

func (l *Ledger) claimAlert(ch *store.Charge) (again bool) {
	ctx, charges, s := context.Background(), []store.Charge{*ch}, l.shared
	defer func() { *ch = charges[0] }()
	if s == nil {
		charges[0].Err = l.memory.Apply(ctx, store.Alert, charges)
		return false
	}
	s.lock()
	e := s.book.find(counterOf(ch))
	estimated := e != nil && e.pending() > 0
	s.unlock()
	if estimated { // the store takes what it is paid for settled, and settling brings the quota up again
		return false
	}
	err := s.amend(ctx, store.Alert, charges, func(known []store.Charge) { l.alerts.tell(known[0]) })
	return err != nil && !s.closed.Load() && !errors.Is(err, errNoQuotas)
}
