package core

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/store"
)

// A Credit is a top-up of one key's quota.
type Credit struct {
	Rule, Key string
	Amount    int

	// ID, if not empty, makes the credit count once for the key, however often it is
	// given in the next 90 days. Use the payment's id. Only a hash of it is stored.
	ID string
}

// Credit adds to the running period of the rule's longest [Daily], [Weekly] or [Monthly]
// limit, and ends with that period. It survives a change to a plan with the same period, and first
// covers any overage. After an error, give it again. [Limiter.Reset] forgets it, but not its ID.
func (l *Limiter) Credit(ctx context.Context, c Credit) error {
	r, err := l.findRule(c.Rule)
	if err != nil {
		return err
	}
	a, s, call, acct := l.begin(peeks|canQueue), r.settings.Load(), &Call{Key: c.Key}, new(account.Account)
	defer l.end(a)
	ch := store.Charge{Rule: r.Name, Key: r.typedKey(c.Key), Shared: r.scope == Shared}
	if err = limitset.CheckCredit(c.Amount, c.Key == "" && r.Key != nil, r.scope == Instance); err == nil && r.accounts != nil {
		acct, err = a.accounts.Ask(ctx, r.accounts, r.keyOf(call, nil))
	}
	if err == nil {
		ch.Anchor, err = acct.Anchor, a.addRule(ctx, r, call, nil)
	}
	if err == nil {
		usual := acct.Limits
		if len(usual) == 0 {
			usual = s.OfPlan(acct.Plan)
		}
		ch.Limit, err = limitset.Creditable(a.Charges, r.accounts != nil, usual, s.Limits, s.Plans)
	}
	if err != nil {
		return ruleError(r.Name, err)
	}
	return unavailable(l.ledger.Credit(ctx, &ch, c.Amount, c.ID))
}

// A QuotaAlert says that a key's settled usage has reached a share of a quota.
type QuotaAlert struct {
	Rule      string
	Key       Key
	Percent   int
	Limit     Limit // with any credit
	Used      int
	PeriodEnd time.Time
}

// OnQuota has hook called when a key's settled usage reaches percent of a [Daily], [Weekly]
// or [Monthly] limit and its credit, until remove is called. That happens once for each key
// and period, even if the quota grows, and on one instance, so all should ask for the same percentages.
//
// The hook runs in the background, and a panic in it is logged. Dry runs and Instance
// rules raise no alerts. percent is from 1 to 1000.
func (l *Limiter) OnQuota(percent int, hook func(QuotaAlert)) (remove func()) {
	if hook == nil || percent < 1 || percent > 1000 {
		panic(fmt.Sprintf("weir: OnQuota needs a function and a percentage from 1 to 1000, such as 80; got %d", percent))
	}
	return l.ledger.OnQuota(percent, func(ch store.Charge) {
		if r, err := l.findRule(ch.Rule); err == nil {
			hook(QuotaAlert{r.Name, r.shown(ch.Key), percent, ch.Granted(), ch.Used, time.UnixMicro(ch.PeriodEnd).In(ch.Anchor.Location())})
		}
	})
}
