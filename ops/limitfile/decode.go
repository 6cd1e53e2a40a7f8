package limitfile

import (
	"fmt"
	"strings"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/keytext"
)

var ruleFields = []string{"limits", "plans", "keys", "ban", "dry_run"}

// A document is a decoded file.
type document struct {
	config core.Config
	lines  map[place]int
	ended  bool // by the marker "..."
}

// A place is a part of a Config, as a [core.ConfigError] names it.
type place struct{ rule, field, name string }

func (d *document) lineOf(e *core.ConfigError) int {
	if line, ok := d.lines[place{e.Rule, e.Field, e.Name}]; ok {
		return line
	}
	if line, ok := d.lines[place{rule: e.Rule}]; ok {
		return line
	}
	return d.lines[place{}] // the file clashes with a rule that it leaves out
}

func decode(data []byte) (*document, *Error) {
	const layout = `write each rule's name under "rules:", or "rules: {}" to leave all as the code says`
	root, ended, err := parse(data)
	switch {
	case err != nil:
		return nil, err
	case root.shape != null && root.shape != mapping:
		return nil, errorAt(root.word.line, "this is not a limit file; %s", layout)
	case len(root.entries) == 0:
		return nil, errorAt(1, "the file is empty; %s", layout)
	}
	if _, err := fieldsOf(root, "rules"); err != nil {
		return nil, err
	}
	rules := root.entries[0]
	if rules.value.shape != mapping {
		return nil, errorAt(rules.name.line, `"rules" holds no rules by name; %s`, layout)
	}
	d := &document{core.Config{}, map[place]int{{}: rules.name.line}, ended}
	for _, rule := range rules.value.entries {
		if rule.value.shape != mapping {
			return nil, errorAt(rule.name.line, `rule %q has no fields; write "limits: [100/min]" or the like under it, or {} to leave it as the code says`, shown(rule))
		}
		if err := d.addRule(rule); err != nil {
			err.Err = fmt.Errorf("rule %q: %w", rule.name.text, err.Err)
			return nil, err
		}
	}
	return d, nil
}

func (d *document) addRule(rule entry) *Error {
	fields, err := fieldsOf(rule.value, ruleFields...)
	if err != nil {
		return err
	}
	var c core.RuleConfig
	for i, e := range rule.value.entries {
		at := place{rule: rule.name.text, field: fields[i]}
		d.lines[at] = e.name.line
		switch at.field {
		case "limits":
			c.Limits, err = limitsOf(e)
		case "plans", "keys":
			named := &c.Plans
			if at.field == "keys" {
				named = &c.Keys
			}
			*named, err = d.namedLimits(at, e)
		case "ban":
			c.Ban, err = banOf(e)
		case "dry_run":
			c.DryRun, err = dryRunOf(e)
		}
		if err != nil {
			return err
		}
	}
	d.config[rule.name.text], d.lines[place{rule: rule.name.text}] = c, rule.name.line
	return nil
}

// namedLimits decodes a rule's plans or its keys.
func (d *document) namedLimits(at place, field entry) (map[string][]core.Limit, *Error) {
	if field.value.shape != mapping {
		return nil, errorAt(field.name.line, `%s holds no names with limits; indent lines like "name: [100/min]" under it, or write {} for none`, at.field)
	}
	named := make(map[string][]core.Limit, len(field.value.entries))
	for _, e := range field.value.entries {
		at.name = e.name.text
		limits, err := limitsOf(e)
		if err != nil {
			if at.field == "keys" {
				at.name = keytext.Shorten(at.name)
			}
			err.Err = fmt.Errorf("%s %q: %w", strings.TrimSuffix(at.field, "s"), at.name, err.Err)
			return nil, err
		}
		named[at.name], d.lines[at] = limits, e.name.line
	}
	return named, nil
}
