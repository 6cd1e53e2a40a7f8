package limitfile

import (
	"slices"
	"strings"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/keytext"
)

// fieldsOf returns which of the known fields each entry of n is. Case and the
// signs between words do not count.
func fieldsOf(n *node, known ...string) ([]string, *Error) {
	var fields []string
	for _, e := range n.entries {
		name := fold(e.name.text)
		i := slices.IndexFunc(known, func(field string) bool { return isTypo(name, fold(field)) })
		switch {
		case i < 0:
			return nil, errorAt(e.name.line, "unknown field %q; check its indentation, or use one of: %s", shown(e), strings.Join(known, ", "))
		case name != fold(known[i]):
			return nil, errorAt(e.name.line, "unknown field %q; did you mean %q?", e.name.text, known[i])
		case slices.Contains(fields, known[i]):
			return nil, errorAt(e.name.line, "%q is given twice; keep one", known[i])
		}
		fields = append(fields, known[i])
	}
	return fields, nil
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

// isTypo reports whether a is b but for at most one letter that is missing,
// added, wrong or swapped with the next.
func isTypo(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}

// shown returns an entry's name for an error. An entry that has limits or
// nothing for its value may be a key at the wrong indentation, and is shortened.
func shown(e entry) string {
	_, err := core.ParseLimit(e.value.word.text)
	if e.value.shape == null || e.value.shape == list || err == nil || mayBeSecret(e.name) {
		return keytext.Shorten(e.name.text)
	}
	return e.name.text
}

// mayBeSecret reports whether w has swallowed another line, or has a longer
// run of characters than any count, unit or field.
func mayBeSecret(w word) bool {
	runs := strings.FieldsFunc(w.text, func(r rune) bool { return r == ' ' || r == '/' })
	wrapped := len(runs) > 1 && !strings.Contains(reveal(w.source), strings.TrimSpace(w.text))
	return wrapped || slices.ContainsFunc(runs, func(run string) bool { return len(run) > len("1_000_000_000") })
}

// looksRandom tells a token from a name that somebody chose, well enough for a message.
func looksRandom(name string) bool {
	return len(name) > 24 || len(name) > 12 && strings.ContainsAny(name, "0123456789")
}
