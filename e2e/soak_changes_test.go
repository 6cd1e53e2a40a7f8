package e2e

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/sibling"
)

// soakKeyed are the rules whose keys are overridden and Reset.
var soakKeyed = []string{"sliding", "log", "fixed", "quota", "bucket", "slots", "plans", "metered", "login"}

// rewriteFile replaces the limit file by a rename, as a deployment does.
func (f *soakFleet) rewriteFile(round int) {
	file := soakFiles[round%len(soakFiles)]
	if err := errors.Join(os.WriteFile(f.file+".new", []byte(file.text), 0o600), os.Rename(f.file+".new", f.file)); err != nil {
		f.t.Fatal(err)
	}
	if file.sliding > 0 {
		f.fileSliding = file.sliding
	}
}

// operate does what a restless operator might, on any instance, until ctx ends.
// Only the exempt user is ever given more than the bounds.
func (f *soakFleet) operate(ctx context.Context, rnd *rand.Rand) {
	for call := f.t.Context(); soakPause(ctx, 25*time.Millisecond); {
		lim, rule := soakPick(rnd, f.instances...).limiter, soakPick(rnd, soakKeyed...)
		override := func(o core.Override, limit core.Limit) (err error) {
			o.Limits = []core.Limit{limit}
			if err = lim.Override(call, o); err == nil {
				f.saw("overridden")
			}
			return err
		}
		var err error
		switch rnd.IntN(9) {
		case 0:
			err = override(core.Override{Rule: "fixed", AllKeys: true}, core.FixedWindow(2+rnd.IntN(2), soakWindow))
		case 1:
			err = override(core.Override{Rule: "plans", Plan: soakPaidUser, For: soakWindow}, soakPer(rnd.IntN(soakPaidLimit.Count())))
		case 2:
			err = override(core.Override{Rule: rule, Key: soakExempt, For: soakPick(rnd, 0, soakWindow)},
				soakPick(rnd, core.Unlimited(), soakPer(0), core.PerMinute(100), core.TokenBucket(10, time.Second, 10)))
		case 3:
			err = lim.ClearOverride(call, core.Override{Rule: rule, Key: soakExempt})
		case 4:
			err = sibling.Of(lim).Scale("load", 1-rnd.Float64()/2)
		case 5:
			_, err = lim.Lookup(call, rule, soakPick(rnd, soakUsers...), "")
		default:
			err = f.reset(lim, rule)
		}
		if err != nil && !errors.Is(err, core.ErrUnavailable) {
			f.t.Errorf("rule %q: %v", rule, err)
		}
	}
}

// reset leaves the tally's count odd after a failure, since Redis may carry the
// Reset out late. It has done so by the time that it answers another.
func (f *soakFleet) reset(lim *core.Limiter, rule string) error {
	f.tally.resets.Or(1)
	found, err := lim.Reset(f.t.Context(), rule, soakResetUser)
	if err == nil {
		f.tally.resets.Add(1)
	}
	if found {
		f.saw("reset")
	}
	return err
}
