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
	c := change{Action: "credit", target: target{Rule: in.Rule, Key: s.shown, AllKeys: !s.rule.Keyed}, Amount: in.Amount}
	return c, d.apply(r, c, func(ctx context.Context) error {
		return d.lim.Credit(ctx, core.Credit{Rule: in.Rule, Key: s.key, Amount: *in.Amount, ID: in.ID})
	})
}
