package core

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/choice"
	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/limitset"
)

// A Config changes how much rules allow, by their names. What it leaves out is
// as the code says. Package limitfile reads one from YAML.
type Config map[string]RuleConfig

// A RuleConfig is the part of a [Config] for one rule. A nil field is left out.
// Its limits replace the code's of the same kind, as those of an [Override] do.
type RuleConfig struct {
	Limits []Limit
	Plans  map[string][]Limit // each adds a plan, or replaces the one of that name
	Keys   map[string][]Limit // in any spelling, as for an [Override]
	Ban    *time.Duration
	DryRun *bool
}

// A ConfigError says where a [Config] is wrong.
type ConfigError struct {
	Rule  string
	Field string // "limits", "plans", "keys" or "ban"; "" for the rule as a whole
	Name  string // the plan, or the whole key, which Error shortens
	Err   error
}

func (e *ConfigError) Error() string {
	where := ""
	switch {
	case e.Field == "plans":
		where = fmt.Sprintf("plan %q: ", e.Name)
	case e.Field == "keys" && e.Name != "":
		where = fmt.Sprintf("key %q: ", keytext.Shorten(e.Name))
	}
	return fmt.Sprintf("rule %q: %s%v", e.Rule, where, e.Err)
}

func (e *ConfigError) Unwrap() error { return e.Err }

// Configure replaces this instance's previous Config with c, whole or not at
// all. Usage is kept. The error is a [*ConfigError].
func (l *Limiter) Configure(c Config) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	next, err := l.settingsFor(c)
	for r, s := range next {
		old := r.install(s)
		r.warnOfLoss(old, s)
		for key := range s.Keys {
			if old.Keys[key] == nil {
				r.warnOfDoubt(key)
			}
		}
	}
	l.waiters.ReleaseAll()
	return err
}

// warnOfLoss logs a change that reads like one of degree, and makes requests fail that used to wait.
func (r *rule) warnOfLoss(old, s *choice.Settings) {
	if slices.ContainsFunc(old.Limits, limitset.IsLeaky) && !slices.ContainsFunc(s.Limits, limitset.IsLeaky) && slices.ContainsFunc(r.Limits, limitset.IsLeaky) {
		r.log.Warn("weir: the new limits replace the code's, and leave out its queue", "code", r.Limits, "new", s.Limits)
	}
}

// CheckConfig returns the error that Configure would, and changes nothing.
func (l *Limiter) CheckConfig(c Config) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	_, err := l.settingsFor(c)
	return err
}

func (l *Limiter) settingsFor(c Config) (map[*rule]*choice.Settings, error) {
	next := map[*rule]*choice.Settings{}
	for _, name := range slices.Sorted(maps.Keys(c)) {
		r, err := l.rule(name)
		if err != nil {
			return nil, &ConfigError{Rule: name, Err: err}
		}
		if next[r], err = r.configured(c[name]); err != nil {
			return nil, err
		}
	}
	for _, r := range l.rules {
		if next[r] == nil {
			next[r] = r.declared()
		}
		next[r].Scale = r.settings.Load().Scale
	}
	for _, rules := range l.policies {
		if r, err := validateQueues(rules, func(r *rule) *choice.Settings { return next[r] }); err != nil {
			return nil, &ConfigError{Rule: r.Name, Err: err}
		}
	}
	return next, nil
}

func (r *rule) configured(c RuleConfig) (*choice.Settings, error) {
	s := r.declared()
	if c.Limits != nil {
		if err := r.validateLimits(c.Limits); err != nil {
			return nil, &ConfigError{r.Name, "limits", "", err}
		}
		s.Limits, _ = limitset.Overlay(slices.Clone(c.Limits), r.Limits, true)
	}
	s.Plans, s.Keys = maps.Clone(s.Plans), make(map[string][]Limit, len(c.Keys))
	for _, plan := range slices.Sorted(maps.Keys(c.Plans)) {
		if err := r.validatePlan(plan, c.Plans[plan]); err != nil {
			return nil, &ConfigError{r.Name, "plans", plan, err}
		}
		s.Plans[plan], _ = limitset.Overlay(slices.Clone(c.Plans[plan]), s.OfPlan(plan), true)
	}
	for _, text := range slices.Sorted(maps.Keys(c.Keys)) {
		key := r.typedKey(text)
		err := cmp.Or(r.validateLimits(c.Keys[text]), r.checkTyped(text))
		switch {
		case r.Key == nil:
			err = errors.New("the rule has one counter for everybody and no keys; set its limits")
		case text == "":
			err = fmt.Errorf("a key cannot be empty; for requests without one write %q", keytext.Empty)
		case s.Keys[key] != nil:
			err = fmt.Errorf("another entry also names the client %v; keep one", r.shown(key))
		}
		if err != nil {
			return nil, &ConfigError{r.Name, "keys", text, err}
		}
		s.Keys[key] = slices.Clone(c.Keys[text])
	}
	if c.DryRun != nil {
		s.DryRun = *c.DryRun
	}
	if c.Ban != nil {
		s.Ban = *c.Ban
	}
	if err := r.validateBan(s); err != nil {
		return nil, &ConfigError{r.Name, "ban", "", err}
	}
	return s, nil
}
