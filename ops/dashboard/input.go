package dashboard

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/sibling"
)

const maxBodyBytes = 64 << 10

// An input is the body of a POST.
type input struct {
	Rule    string   `json:"rule"`
	Key     string   `json:"key"`
	Handle  string   `json:"handle"`
	Plan    string   `json:"plan"`
	AllKeys bool     `json:"all_keys"`
	ID      string   `json:"id"`
	Amount  *int     `json:"amount"`
	Limits  []string `json:"limits"`
	For     string   `json:"for"`
	Confirm bool     `json:"confirm"`
}

// readInput's errors quote nothing of the body, any part of which may be a key.
func readInput(body io.Reader, fields []string) (in input, err error) {
	data, err := io.ReadAll(io.LimitReader(body, maxBodyBytes+1))
	if err != nil {
		return in, fmt.Errorf("reading the body: %w", err)
	}
	if len(data) > maxBodyBytes {
		return in, fail(http.StatusRequestEntityTooLarge, "the body must be at most %d bytes", maxBodyBytes)
	}
	var given map[string]json.RawMessage
	if json.Unmarshal(data, &given) != nil {
		return in, errors.New(`the body must be one JSON object, such as {"rule":"login","key":"203.0.113.7"}`)
	}
	for name := range given {
		if !slices.Contains(fields, name) {
			return in, fmt.Errorf("the body has a field that this call does not take; it takes %s", strings.Join(fields, ", "))
		}
	}
	err = json.Unmarshal(data, &in)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf(`%q has the wrong type; "limits" is a list of strings, "amount" is a whole number, "all_keys" and "confirm" are true or false, and the rest are strings`, wrong.Field)
	}
	return in, err
}

// A subject is the rule and the key that an input names.
type subject struct {
	rule  core.RuleStats
	key   string // whole, as it was typed; empty if none is named, or the rule has no keys
	shown string // the key that it is counted under, shortened
}

var shortened = regexp.MustCompile(`^.{0,8}…[0-9a-f]{6}$`)

func (d *dashboard) subjectOf(in input) (s subject, err error) {
	if s.rule, err = d.rule(in.Rule); err != nil {
		return s, err
	}
	s.key = in.Key
	switch {
	case in.Key != "" && in.Handle != "":
		return s, errors.New(`give "key" or "handle", not both`)
	case shortened.MatchString(in.Key):
		return s, errors.New("that is a shortened key; give the whole key, or pick it from the most refused keys, which have handles")
	case in.Handle != "":
		var ok bool
		if s.key, ok = d.handles.open(in.Handle); !ok {
			return s, fail(http.StatusGone, "the handle is not from this instance, or is from before its restart; pick the key again, or give it whole")
		}
	}
	switch {
	case s.key == "":
		return s, nil
	case s.rule.Keyed:
		rule, err := sibling.Of(d.lim).Rule(in.Rule)
		if err == nil {
			_, s.shown = rule.Key(s.key)
		}
		return s, err
	case s.key == keytext.Global:
		return subject{rule: s.rule}, nil
	default:
		return s, fmt.Errorf("rule %q has one counter for everybody and no keys; leave the key out", in.Rule)
	}
}

// counterOf is subjectOf for a call that is about one counter.
func (d *dashboard) counterOf(in input) (subject, error) {
	s, err := d.subjectOf(in)
	if err == nil && s.rule.Keyed && s.key == "" {
		err = fmt.Errorf(`rule %q counts by key; give "key" or "handle"`, in.Rule)
	}
	return s, err
}

func (d *dashboard) rule(name string) (core.RuleStats, error) {
	var names []string
	for _, r := range d.lim.Stats().Rules {
		if r.Name == name {
			return r, nil
		}
		names = append(names, r.Name)
	}
	status := http.StatusNotFound
	if name == "" {
		status = http.StatusBadRequest
	}
	return core.RuleStats{}, fail(status, `"rule" must be one of %q`, names)
}
