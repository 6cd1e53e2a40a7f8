package limitset

import (
	"errors"
	"fmt"

	"github.com/weir/weir/store"
)

// CheckCredit returns what is wrong with a credit, whatever the key's limits are.
func CheckCredit(amount int, lacksKey, perInstance bool) error {
	switch {
	case amount < 0 || int64(amount) > store.MaxCredit:
		return fmt.Errorf("a credit must be from 0 to %d, got %d; to take allowance away use an override", store.MaxCredit, amount)
	case lacksKey:
		return errors.New("a credit needs a key; set Credit.Key")
	case perInstance:
		return errors.New("an Instance rule counts in each process, and a credit would reach only this one; leave Scope out")
	}
	return nil
}

// Creditable returns the quota that a credit adds to: the longest of a key's own charges, or
// under a block of the limits that its account gives it. Without an account its plan is
// unknown, so those of the rule and of every plan count too.
func Creditable(own []store.Charge, hasAccount bool, account, limits []store.Limit, plans map[string][]store.Limit) (longest store.Limit, err error) {
	consider := func(limits ...store.Limit) {
		for _, l := range limits {
			if IsQuota(l) && l.Count() > 0 && l.Window() > longest.Window() {
				longest = l
			}
		}
	}
	for i := range own {
		consider(own[i].Limit)
	}
	if hasAccount && !IsQuota(longest) {
		consider(account...)
	} else if !hasAccount {
		consider(limits...)
		for _, plan := range plans {
			consider(plan...)
		}
	}
	if !IsQuota(longest) {
		err = errors.New("a credit needs a calendar limit above 0, and the key has none; give it Daily, Weekly or Monthly in Limits, Plans or its Account")
	}
	return longest, err
}
