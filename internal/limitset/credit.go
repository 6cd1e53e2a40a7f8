package limitset

import (
	"errors"

	"github.com/weir/weir/store"
)

// Creditable returns a charge with the quota that a credit adds to: the longest among a
// key's own charges or, if it has none at present, among its rule's limits and plans.
func Creditable(own []store.Charge, limits []store.Limit, plans map[string][]store.Limit) (quota store.Charge, err error) {
	consider := func(limits ...store.Limit) {
		for _, l := range limits {
			if IsQuota(l) && l.Count() > 0 && l.Window() > quota.Limit.Window() {
				quota.Limit = l
			}
		}
	}
	for i := range own {
		consider(own[i].Limit)
		quota.Anchor = own[i].Anchor
	}
	if !IsQuota(quota.Limit) {
		consider(limits...)
		for _, plan := range plans {
			consider(plan...)
		}
	}
	if !IsQuota(quota.Limit) {
		return quota, errors.New("a credit needs a calendar limit above 0, and the key has none; give it Daily, Weekly or Monthly in Limits, Plans or its Account")
	}
	return quota, nil
}
