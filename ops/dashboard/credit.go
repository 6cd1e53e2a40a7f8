package dashboard

import (
	"context"
	"errors"
	"net/http"

	"github.com/weir/weir/core"
)

func (d *dashboard) credit(r *http.Request, in input) (change, error) {
	s, err := d.counterOf(in)
	if err != nil {
		return change{}, err
	}
	if in.Amount == nil {
		return change{}, errors.New(`give "amount", such as 1000, and an "id" so that the call is safe to repeat`)
	}
	if s.standsIn() && s.seen == nil { // a guess could begin its period on the wrong day
		return change{}, fail(http.StatusConflict, "the handle does not say which account the key has on rule %q; give the key whole", in.Rule)
	}
	c := change{Action: "credit", target: target{Rule: in.Rule, Key: s.shown, AllKeys: !s.rule.Keyed}, Amount: in.Amount}
	if in.ID == "" {
		c.caution = `look the key up before you repeat it, since it has no "id"`
	}
	return c, d.apply(s.context(r), r.RemoteAddr, &c, func(ctx context.Context) error {
		return d.lim.Credit(ctx, core.Credit{Rule: in.Rule, Key: s.key, Amount: *in.Amount, ID: in.ID})
	})
}
