package sibling

import (
	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/ready"
	"github.com/weir/weir/store"
)

// A Rule is what core.RuleStats does not say of a rule.
type Rule struct {
	About    *ready.Description       // of its key function
	Accounts *account.Source          // nil if it has none
	Keys     map[string][]store.Limit // from the Config; not to be changed
	Check    func([]store.Limit) error

	Plans, LimitsFor bool // it has the function Plan, or LimitsFor
}

// Key returns the key that text stands for in a rule that has keys, and how that may be shown.
func (r Rule) Key(text string) (key, shown string) {
	counted := r.About.Counted(text)
	key = keytext.Bounded(counted)
	if shown = key; !r.About.IsRoute(key) {
		shown = keytext.Shorten(key)
	}
	if r.Accounts != nil && text != "" {
		key = counted // a stand-in would find no account
	}
	return key, shown
}
