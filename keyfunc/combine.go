package keyfunc

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/ready"
)

// Join keys a request by all of fs, with a bar between them: "alice|GET /orders".
// A bar or backslash within a part gets a backslash before it, so different
// parts never give one key. If every part is empty, so is the key.
func Join(fs ...Func) Func {
	if err := ready.PartsFault("keyfunc.Join", fs...); err != nil {
		return broken(err)
	}
	fs = slices.Clone(fs)
	return described(ready.Description{Kind: ready.Join, Parts: ready.DescribeAll(fs)}, func(r Request) string {
		parts, empty := make([]string, 0, 8), true
		for _, f := range fs {
			part := keytext.EscapePart(f(r))
			parts, empty = append(parts, part), empty && part == ""
		}
		if empty {
			return ""
		}
		return strings.Join(parts, "|")
	})
}

// First keys a request by the first of fs whose key is not empty. The key begins
// with that function's position, so that a user cannot pose as an address:
// First(User("uid"), IP()) gives "1:alice" or "2:203.0.113.7". If every key is
// empty, so is the result.
func First(fs ...Func) Func {
	if err := ready.PartsFault("keyfunc.First", fs...); err != nil {
		return broken(err)
	}
	fs = slices.Clone(fs)
	return described(ready.Description{Kind: ready.First, Parts: ready.DescribeAll(fs)}, func(r Request) string {
		for i, f := range fs {
			if key := f(r); key != "" {
				return keytext.AtPosition(i, key)
			}
		}
		return ""
	})
}
