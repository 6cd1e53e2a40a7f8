package dashboard

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/overrides"
)

func (d *dashboard) clear(r *http.Request, in input) (change, error) {
	entry, err := d.entryToClear(in)
	if err != nil {
		return change{}, err
	}
	c := change{Action: "clear", target: targetOf(entry)}
	if in.Revision == "" && d.inside.Overrides().Find(entry.ID()).Covers() != nil {
		c.caution = `repeat it with the block's "revision", or the override under the block may be cleared too`
	}
	err = d.apply(r.Context(), r.RemoteAddr, &c, func(ctx context.Context) error {
		cleared, back, err := d.inside.Overrides().Clear(ctx, entry.ID(), in.Revision)
		c.Found, c.Back = new(cleared != nil), viewOf(back)
		switch {
		case errors.Is(err, overrides.ErrChanged):
			return fail(http.StatusConflict, "the override has changed since you saw it, and is now %s; look again before you clear it", effectOf(cleared))
		case err != nil && !errors.Is(err, ledger.ErrNoFleet):
			return fmt.Errorf("%w: %w", core.ErrUnavailable, err)
		}
		return err
	})
	return c, err
}

// entryToClear returns an entry that says whose override an input names.
func (d *dashboard) entryToClear(in input) (*overrides.Entry, error) {
	if in.ID == "" {
		s, o, err := d.overrideFor(in)
		entry := &overrides.Entry{Rule: o.Rule, Plan: o.Plan}
		if o.Key != "" {
			entry.SetKey(keytext.Bounded(o.Key), s.shown)
		}
		return entry, err
	}
	if in.Rule+in.Key+in.Handle+in.Plan != "" || in.AllKeys {
		return nil, errors.New(`"id" names an override by itself; leave the other fields out`)
	}
	if entry := d.inside.Overrides().Find(in.ID); entry != nil {
		return entry, nil
	}
	return nil, fail(http.StatusNotFound, "no override has that id; it may have expired or been cleared")
}

func effectOf(e *overrides.Entry) string {
	if e.Blocks() {
		return "a block"
	}
	return joinLimits(e.Limits)
}
