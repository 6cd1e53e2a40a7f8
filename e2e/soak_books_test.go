package e2e

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

// soakLasting are the rules that give nothing back during a soak, and so show what Redis has counted.
var soakLasting = map[string]core.Limit{
	"visits":   core.PerDay(200),
	"calls":    core.Monthly(200),
	"requests": core.Weekly(250),
	"tokens":   core.Monthly(1000),
	"stock":    core.PerDay(soakStock),
	"orders":   core.Monthly(soakStock),
}

const (
	soakStock      = 8000 // enough for reserves
	soakAlertShare = 50
	soakAuditPlan  = "audit" // is so large that a key's debt shows
)

// soakAnchor keeps the end of every period days away.
var soakAnchor = time.Now().Add(-24 * time.Hour).In(time.FixedZone("", 5*3600+45*60))

// soakLastingRule gives a key nothing, but for its account's plan.
func soakLastingRule(name string) core.Rule {
	limit := soakLasting[name]
	return core.Rule{
		Name: name, Key: keyfunc.Given(), Limits: []core.Limit{soakPer(0)},
		Plans:   map[string][]core.Limit{"pro": {limit}, soakAuditPlan: {limit.Resize(func(int) int { return 1e6 })}},
		Account: func(context.Context, string) core.Account { return core.Account{Plan: "pro", Anchor: soakAnchor} },
	}
}

// soakBooks are what one round has served under the lasting rules, to a new customer.
type soakBooks struct {
	customer string
	phase    int64 // at the start

	mu    sync.Mutex
	rules map[string]*soakBook
}

type soakBook struct {
	served, byRedis int
	credit, alerts  int

	// By how much a restart may have put Redis out: what was under way, or may have been
	// given back after an instance last heard of it.
	doubt, creditDoubt int
}

func soakNewBooks(round int, start soakMoment) *soakBooks {
	b := &soakBooks{customer: "customer-" + strconv.Itoa(round), phase: start.phase, rules: map[string]*soakBook{}}
	for rule := range soakLasting {
		b.rules[rule] = new(soakBook)
	}
	b.rules["stock"].doubt, b.rules["orders"].doubt = soakStock/16, soakStock/16 // blocks, and those on their way back
	return b
}

// key differs by rule, so that on a Cluster a policy spans servers.
func (b *soakBooks) key(rule string) string { return b.customer + "-" + rule }

func (b *soakBooks) write(rule string, change func(*soakBook)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(b.rules[rule])
}

// enter notes a decision on an estimate, and what was billed if it was allowed.
func (b *soakBooks) enter(rule string, a soakAdmission, allowed bool, estimate, billed int) {
	b.write(rule, func(book *soakBook) {
		if allowed {
			book.served += billed
		}
		if allowed && !a.degraded {
			book.byRedis += min(estimate, billed)
		}
		plain := allowed && !a.degraded && estimate == billed && a.to.phase == b.phase
		if !plain && a.from.phase < b.phase+soakDead {
			book.doubt += max(estimate, billed)
		}
	})
}

func (f *soakFleet) noteAlert(a core.QuotaAlert) {
	if b := f.books.Load(); a.Key.Whole() == b.key(a.Rule) {
		b.write(a.Rule, func(book *soakBook) { book.alerts++ })
		f.saw("alerted")
	}
}

// checkBooks waits until Redis has counted what was served and credited: exactly, unless it has restarted.
func (f *soakFleet) checkBooks() {
	f.t.Helper()
	b, lim := f.books.Load(), f.instances[0].limiter
	restarted := f.tally.phase.Load() != b.phase
	for rule, limit := range soakLasting {
		soakEventually(f.t, func() error {
			list, err := lim.Lookup(f.t.Context(), rule, b.key(rule), soakAuditPlan)
			if err != nil {
				return err
			}
			b.write(rule, func(book *soakBook) {
				if !book.agreesWith(list[0], limit, restarted) {
					err = fmt.Errorf("rule %q of %v: the books have %+v, and Redis %+v", rule, limit, *book, list[0])
				}
			})
			return err
		})
		soakEventually(f.t, func() error {
			_, err := lim.Reset(f.t.Context(), rule, b.key(rule)) // so that memory stays flat
			return err
		})
	}
}

func (b *soakBook) agreesWith(s core.Standing, limit core.Limit, restarted bool) bool {
	near := func(got, want, doubt int) bool { return got == want || restarted && max(got-want, want-got) <= doubt }
	if s.Degraded || !near(s.Limit.Count()-s.Remaining, b.served, b.doubt) || !near(s.Credit, b.credit, b.creditDoubt) {
		return false
	}
	granted := limit.Count() + b.credit
	alertIsDue := s.Used*100 >= granted*soakAlertShare // Used is 0 but for a quota
	return restarted || b.byRedis <= granted && b.alerts <= 1 && (b.alerts == 1 || !alertIsDue)
}
