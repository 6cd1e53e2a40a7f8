package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/ticks"
	"github.com/weir/weir/store"
)

// An outageError says in plain words what became of a change that met a failing store.
type outageError struct {
	outcome, text string
	cause         error
}

func (e outageError) Error() string { return e.text }

// reachTimeout is the time that the store gets to show that a change is worth sending.
const reachTimeout = 2 * time.Second

// apply makes a change and logs it. The change goes on if its client leaves. One
// that the store did not confirm is logged too, since it may have been made.
func (d *dashboard) apply(ctx context.Context, remote string, c *change, do func(context.Context) error) error {
	ctx = context.WithoutCancel(ctx)
	if err := d.reach(ctx); err != nil {
		return outageError{"not done", "the store does not answer, so nothing was sent to it; try again when it is back", err}
	}
	err := do(ctx)
	log := d.inside.Logger().With(c.attrs()...).With("remote", remote)
	if err == nil {
		log.InfoContext(ctx, "weir: dashboard: change made")
	} else if errors.Is(err, core.ErrUnavailable) {
		log.WarnContext(ctx, "weir: dashboard: change not confirmed by the store", "error", err)
		return outageError{"unknown", "the store did not confirm the change, and may yet make it; " + cmp.Or(c.caution, "it is safe to repeat"), err}
	}
	return err
}

// reach reads from the server that holds the overrides. What is sent to one that hangs is
// applied whenever it wakes, so it is better not to send.
func (d *dashboard) reach(ctx context.Context) error {
	board, open := d.inside.Board()
	if board == nil || !open {
		return nil
	}
	ctx, cancel := ticks.WithTimeout(ctx, reachTimeout)
	defer cancel()
	err := board.Notes(ctx, func(store.Note) bool { return false })
	if _, answered := errors.AsType[serverError](err); answered {
		return nil
	}
	return err
}

// A serverError is an answer from Redis, as go-redis marks it.
type serverError interface {
	error
	RedisError()
}

func (c *change) attrs() []any {
	attrs := []any{"action", c.Action, "rule", c.Rule}
	switch {
	case c.Key != "":
		attrs = append(attrs, "key", c.Key)
	case c.Plan != "":
		attrs = append(attrs, "plan", c.Plan)
	default:
		attrs = append(attrs, "all_keys", true)
	}
	if c.Limits != nil {
		attrs = append(attrs, "limits", fmt.Sprint(c.Limits), "for", cmp.Or(c.For, "until cleared"))
	}
	if c.Amount != nil {
		attrs = append(attrs, "amount", *c.Amount)
	}
	return attrs
}
