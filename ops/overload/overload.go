// Package overload keeps an overloaded service serving what matters.
//
//	policy := lim.Policy(overload.Rule("load"))
//
// [Rule] finds the service's capacity from its response times and from Go's
// scheduler, and sheds what is over it, the lowest priority first. It needs no number.
//
// [Watch] is for a signal of your own, such as a queue's length: it lowers the
// limits of an ordinary rule while the signal is high.
package overload

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/sibling"
)

// An Option configures a [Rule] or a [Watch]. Each says which.
type Option struct {
	name  string
	rule  func(*shedding)
	watch func(*controller)
}

// WithThreshold sets the signal above which a watch lowers limits. They are raised
// below seven eighths of it. The default, 0.8, suits [CPU].
func WithThreshold(high float64) Option {
	return Option{name: "WithThreshold", watch: func(c *controller) { c.high = high }}
}

// WithFloor sets the least share of the limits that a watch leaves in force. The default is 0.05.
func WithFloor(share float64) Option {
	return Option{name: "WithFloor", watch: func(c *controller) { c.floor = share }}
}

// WithInterval sets how often a watch reads its signal, which should be no more often
// than it can show the effect of a change. The default is 250 ms.
func WithInterval(d time.Duration) Option {
	return Option{name: "WithInterval", watch: func(c *controller) { c.interval = d }}
}

// Watch scales the rule's limits by the signal, in the background. When ctx ends
// it restores them. Use one watch for a rule, whose Scope must be [core.Instance].
// A token bucket with a small burst suits it best: a window keeps what was used,
// so it answers to a change only as fast as it slides.
//
// The signal is any figure that rises with load, such as [CPU] or a queue's
// length. NaN means that it is not known: the limits stay as they are, and if
// that lasts they are raised as if the load were low. The signal is called once
// at a time, and should return well within the interval.
func Watch(ctx context.Context, lim *core.Limiter, rule string, signal func() float64, opts ...Option) error {
	c := &controller{high: 0.8, floor: 0.05, interval: 250 * time.Millisecond, share: 1}
	for _, opt := range opts {
		if opt.watch == nil {
			return fmt.Errorf("weir: rule %q: the option %s is not for overload.Watch; leave it out, or use overload.Rule", rule, opt.name)
		}
		opt.watch(c)
	}
	err := c.validate()
	if signal == nil {
		err = errors.New("the signal is nil; pass one, such as overload.CPU()")
	}
	if err != nil {
		return fmt.Errorf("weir: rule %q: %w", rule, err)
	}
	if err := sibling.Of(lim).Scale(rule, 1); err != nil {
		return err
	}
	(&watch{controller: c, lim: lim, rule: rule, signal: signal}).start(ctx)
	return nil
}
