package ledger

import (
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/store"
)

// Decisive returns the index of the charge that speaks for a decided request, or -1. If among
// is not nil, it picks from those charges alone.
func (r *Request) Decisive(among func(i int) bool) int {
	best := -1
	for i := range r.Charges {
		ch := &r.Charges[i]
		if ch.DryRun || !r.Lines[i].Answered() || among != nil && !among(i) ||
			limitset.IsUnlimited(ch.Limit) && ch.Verdict == store.Fits {
			continue
		}
		if best < 0 || limitset.Tighter(ch, &r.Charges[best]) {
			best = i
		}
	}
	return best
}

// Shown returns the index of the charge for a response's headers, or -1. A refusal shows one
// that refused. Otherwise requests come before any other unit, so that the unit does not change.
func (r *Request) Shown(decisive int, visible, metered func(i int) bool) int {
	i, allowed := decisive, r.Charges[decisive].Verdict == store.Fits
	if !visible(i) {
		i = r.Decisive(visible)
	}
	if i < 0 || !allowed && r.Charges[i].Verdict == store.Fits {
		return -1
	}
	if allowed && metered(i) {
		if j := r.Decisive(func(j int) bool { return visible(j) && !metered(j) && limitset.IsRate(r.Charges[j].Limit) }); j >= 0 {
			return j
		}
	}
	return i
}

// Bans reports whether any of a rule's charges has met a ban, or started one.
func (r *Request) Bans(rule string) bool {
	for i := range r.Charges {
		if ch := &r.Charges[i]; ch.Verdict == store.Banned && ch.Rule == rule {
			return true
		}
	}
	return false
}

// Rank returns a charge's place among those of its rule.
func (r *Request) Rank(i int) int {
	first := i
	for first > 0 && r.Charges[first-1].Rule == r.Charges[i].Rule {
		first--
	}
	return i - first
}
