package core

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/internal/choice"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/internal/waiters"
	"github.com/weir/weir/match"
)

const maxNameBytes = 100

func ruleError(name string, err error) error { return fmt.Errorf("weir: rule %q: %w", name, err) }

// validate returns the first wiring mistake in a rule.
func (r *rule) validate() error {
	switch {
	case r.Name == "":
		return errors.New(`it has no name; give it one, such as "login"`)
	case len(r.Name) > maxNameBytes || !utf8.ValidString(r.Name) || strings.ContainsFunc(r.Name, unicode.IsControl):
		return fmt.Errorf("the name must be printable text of at most %d bytes", maxNameBytes)
	case r.Name == pauseRule || strings.HasPrefix(r.Name, waiters.ClaimPrefix):
		return errors.New("the name is reserved; pick another")
	case r.Scope > Instance:
		return fmt.Errorf("scope %d is unknown; use PerClient, Shared or Instance", r.Scope)
	case r.Failure > FailClosed:
		return fmt.Errorf("failure mode %d is unknown; use FailLocal, FailOpen or FailClosed", r.Failure)
	case r.Key == nil && r.Scope == PerClient:
		return errors.New("it is PerClient but has no Key; give it one, or leave Scope out")
	case r.Scope == Instance && r.Failure != 0:
		return errors.New("an Instance rule never uses a store that can fail; leave Failure out")
	}
	if err := errors.Join(r.Key.Validate(), match.Validate(r.Match), r.validateBreaker()); err != nil {
		return err
	}
	s := r.settings.Load()
	if len(s.Limits) > 0 || r.guard == nil {
		if err := r.validateLimits(s.Limits); err != nil {
			return err
		}
	}
	for _, plan := range slices.Sorted(maps.Keys(s.Plans)) {
		if err := r.validatePlan(plan, s.Plans[plan]); err != nil {
			return fmt.Errorf("plan %q: %w", plan, err)
		}
	}
	if (r.Cost != nil || r.Settle != nil) && !r.mayCountCost(s) {
		return errors.New("Cost and Settle need a limit that counts cost, and Concurrent takes one slot regardless; add one, such as PerMinute") //nolint:staticcheck // begins with a field's name
	}
	return r.validateBan(s)
}

func (r *rule) mayCountCost(s *choice.Settings) bool {
	return r.LimitsFor != nil || r.Account != nil || s.Has(limitset.IsRate) || s.Has(limitset.IsUnlimited)
}

func (r *rule) validatePlan(name string, limits []Limit) error {
	if name == "" {
		return errors.New("a plan needs a name; requests without one get the rule's own limits")
	}
	return r.validateLimits(limits)
}

// validateLimits checks one list of limits for r, wherever it comes from.
func (r *rule) validateLimits(limits []Limit) error { return limitset.Check(limits, r.Settle != nil) }

func (r *rule) validateBan(s *choice.Settings) error {
	switch {
	case s.Ban == 0:
		return nil
	case s.Ban < minSpan:
		return fmt.Errorf("ban must be at least %v, got %v; give it a unit, as in 10*time.Minute", minSpan, s.Ban)
	case r.scope != PerClient:
		return fmt.Errorf("a ban on a rule whose scope is %v would lock everybody out; ban on a rule with a key for each client", r.scope)
	case !r.mayCountCost(s):
		return errors.New("a concurrency limit never starts a ban; add a limit such as 100/min, or leave the ban out")
	}
	return nil
}

// validateQueues refuses a policy in which a request is sure to meet two leaky
// buckets. Rules that both have a Match may be for different requests.
func validateQueues(rules []*rule, settingsOf func(*rule) *choice.Settings) (culprit *rule, err error) {
	var queued []*rule
	for _, r := range rules {
		if s := settingsOf(r); s.DryRun || !s.Has(limitset.IsLeaky) {
			continue
		}
		for _, other := range queued {
			if r.Match == nil || other.Match == nil {
				return r, fmt.Errorf("it has a leaky bucket and so has rule %q, but a request can wait in one queue only; make one a token bucket", other.Name)
			}
		}
		queued = append(queued, r)
	}
	return nil, nil
}
