package core

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

// A Policy is rules that are decided together: a request that one of them
// refuses uses up nothing in any. It is safe for concurrent use.
type Policy struct {
	limiter *Limiter
	rules   []*rule
	except  []func(keyfunc.Request) bool

	sole  *rule         // the only rule, if it is shown and costs every request 1
	index sibling.Index // may be nil
}

// Policy returns a policy of the rules. Like http.ServeMux, it panics on a
// wiring mistake, with the rule's name and the fix.
func (l *Limiter) Policy(rules ...Rule) *Policy {
	p, err := l.newPolicy(rules)
	if err != nil {
		panic(err)
	}
	return p
}

func (l *Limiter) newPolicy(defs []Rule) (*Policy, error) {
	if len(defs) == 0 {
		return nil, errors.New("weir: a policy needs a rule, such as core.By(\"ip\", keyfunc.IP(), core.PerMinute(100))")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	p := &Policy{limiter: l}
	for _, def := range defs {
		r := l.compile(def)
		if err := r.validate(); err != nil {
			return nil, ruleError(r.Name, err)
		}
		if l.rules[r.Name] != nil || p.rule(r.Name) != nil {
			return nil, ruleError(r.Name, errors.New("the name is already in use; pick another, or use one Policy in both places to share its counters"))
		}
		p.rules = append(p.rules, r)
	}
	if r, err := validateQueues(p.rules, (*rule).declared); err != nil {
		return nil, ruleError(r.Name, err)
	}
	hasCost := func(r *rule) bool { return r.Cost != nil || r.Settle != nil }
	for _, r := range p.rules {
		r.billing.TakesCost = hasCost(r) || !slices.ContainsFunc(p.rules, hasCost)
		r.sources.Overrides = l.overrides.Declare(r.Name, r.validateLimits)
		l.rules[r.Name] = r
	}
	if r := p.rules[0]; len(p.rules) == 1 && r.Match == nil && r.Cost == nil && !r.Hidden {
		if r.meter = l.ledger.Meter(r.Name); r.meter != nil {
			p.sole = r
		}
	}
	var matchers []match.Func
	for _, r := range p.rules {
		matchers = append(matchers, r.Match)
	}
	p.index = sibling.NewIndex(matchers)
	l.policies = append(l.policies, p.rules)
	return p, nil
}

// Except returns a policy with the same rules and counters that leaves the
// requests that match alone.
func (p *Policy) Except(exempt func(keyfunc.Request) bool) *Policy {
	err := match.Validate(exempt)
	if exempt == nil {
		err = errors.New("it got nil; pass a function such as match.Path(\"/healthz\")")
	}
	if err != nil {
		panic(ruleError(p.rules[0].Name, fmt.Errorf("its policy's Except: %w", err)))
	}
	q := *p
	q.except = append(slices.Clip(p.except), exempt)
	return &q
}

func (p *Policy) rule(name string) *rule {
	for _, r := range p.rules {
		if r.Name == name {
			return r
		}
	}
	return nil
}

// ErrUnknownRule is wrapped by the error for a name that no rule has.
var ErrUnknownRule = errors.New("no rule has this name")

// rule needs l.mu.
func (l *Limiter) rule(name string) (*rule, error) {
	if r := l.rules[name]; r != nil {
		return r, nil
	}
	if len(l.rules) == 0 {
		return nil, fmt.Errorf("%w; the limiter has no rules yet, so make its policies first", ErrUnknownRule)
	}
	return nil, fmt.Errorf("%w; the rules are %s", ErrUnknownRule, strings.Join(slices.Sorted(maps.Keys(l.rules)), ", "))
}

func (l *Limiter) findRule(name string) (*rule, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	r, err := l.rule(name)
	if err != nil {
		return nil, ruleError(name, err)
	}
	return r, nil
}
