package overload

import (
	"fmt"
	"log/slog"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/keyfunc"
)

// shedding is what the options of a Rule set.
type shedding struct {
	priority func(keyfunc.Request) int
	key      keyfunc.Func
}

// Rule returns a rule that sheds what this process cannot serve.
//
// While the service is healthy it only times requests. When they begin to queue, for
// a connection or for the CPU, it finds how many can run at once, and holds the others.
// A burst is then served late. If the excess lasts for a second, it is refused with
// [core.Overloaded], which middleware answers with 503, and uses up nothing in the
// policy's other rules.
//
// The rule must learn when work ends, so outside middleware it needs
// [core.Policy.Do] or [core.Policy.Acquire]. It takes When and DryRun like any other.
// Rule panics on an option that is for [Watch].
func Rule(name string, opts ...Option) core.Rule {
	var s shedding
	for _, opt := range opts {
		if opt.rule == nil {
			panic(fmt.Errorf("weir: rule %q: the option %s is not for overload.Rule, which needs no number; leave it out", name, opt.name))
		}
		opt.rule(&s)
	}
	rule := core.Rule{Name: name, Key: s.key, Scope: core.Instance}
	sibling.Shed(&rule, func(log *slog.Logger) guard.Shedder { return newShedder(s.priority, log) })
	return rule
}

// WithPriority has a [Rule] serve higher priorities first, and shed lower ones, all of
// them if need be. Without it every request has priority 0.
//
// The function runs only while a limit is in force. In a direct call it gets a blank
// request, whose Value method reads the call's context.
func WithPriority(priority func(keyfunc.Request) int) Option {
	if priority == nil {
		panic("weir: WithPriority got nil; pass a function, or leave it out")
	}
	return Option{name: "WithPriority", rule: func(s *shedding) { s.priority = priority }}
}

// WithKey tells a [Rule] whose each request is. Within a priority, it then sheds the
// clients that send the most first.
func WithKey(key keyfunc.Func) Option {
	if key == nil {
		panic("weir: WithKey got nil; pass a key function such as keyfunc.IP(), or leave it out")
	}
	return Option{name: "WithKey", rule: func(s *shedding) { s.key = key }}
}
