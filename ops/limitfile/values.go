package limitfile

import (
	"strings"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/store"
)

// limitsOf decodes a list of limits, or one limit without brackets.
func limitsOf(e entry) ([]core.Limit, *Error) {
	const form = "write limits like [20/s, 300/min] or [unlimited]"
	items := e.value.items
	switch e.value.shape {
	case null:
		if strings.Contains(e.name.text, ":") {
			return nil, errorAt(e.name.line, "no limits are given; put a space after the name's colon, and %s", form)
		}
		return nil, errorAt(e.name.line, "no limits are given; %s, or remove the line", form)
	case mapping:
		return nil, errorAt(e.name.line, "this has fields in place of limits; %s", form)
	case scalar:
		items = []*node{e.value}
	}
	limits := make([]core.Limit, 0, len(items)) // not nil, so that an empty list is refused
	for _, item := range items {
		w := item.word
		limit, err := store.ParseLimit(w.text)
		switch {
		case item.shape != scalar || err != nil && mayBeSecret(w):
			return nil, errorAt(w.line, "this is not a limit; %s", form)
		case err != nil && strings.Contains(w.text, ",") && strings.Count(w.text, "/") > 1:
			return nil, errorAt(w.line, "%q is more than one limit; %s", w.text, form)
		case err != nil && len(items) > 1 && strings.Trim(w.text, "0123456789") == "":
			return nil, errorAt(w.line, "%q is not a limit, and a comma ends one; write counts without commas, like [1000/min] or [1_000/min]", w.text)
		case err != nil:
			return nil, &Error{Line: w.line, Err: err}
		}
		limits = append(limits, limit)
	}
	return limits, nil
}

func banOf(e entry) (*time.Duration, *Error) {
	const form = `write it like "10min", or "off" for none`
	w := e.value.word
	if e.value.shape != scalar || mayBeSecret(w) {
		return nil, errorAt(e.name.line, "ban is not a span of time; %s", form)
	}
	switch strings.ToLower(w.text) {
	case "0", "off", "no", "none", "false":
		return new(time.Duration(0)), nil
	}
	ban, err := store.ParseSpan(w.text)
	if err != nil {
		return nil, errorAt(w.line, "ban: %w", err)
	}
	return &ban, nil
}

func dryRunOf(e entry) (*bool, *Error) {
	if e.value.shape == scalar {
		switch strings.ToLower(e.value.word.text) {
		case "true", "yes", "on":
			return new(true), nil
		case "false", "no", "off":
			return new(false), nil
		}
	}
	return nil, errorAt(e.name.line, "dry_run must be true or false")
}
