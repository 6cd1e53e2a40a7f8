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

	Plans, LimitsFor bool // it has the function Plan, or LimitsFor
}

// Key returns the key that text stands for in a rule that has keys, and how that may be shown.
func (r Rule) Key(text string) (key, shown string) {
	counted := r.About.Counted(text)
	key = keytext.Bounded(counted)
	if shown = r.Shown(key); r.Accounts != nil && text != "" {
		key = counted // a stand-in would find no account
	}
	return key, shown
}

// Shown returns a key that the rule counts, as it may be shown.
func (r Rule) Shown(key string) string {
	if r.About.IsRoute(key) {
		return key
	}
	return keytext.Shorten(key)
}
