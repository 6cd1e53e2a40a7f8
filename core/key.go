package core

import (
	"fmt"
	"io"
	"strings"
	"unsafe"

	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/ready"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/internal/rulelog"
)

// A Key is a rule's key that is safe to print, log and marshal: all of those
// give what String does. To compare keys, compare what Whole returns.
type Key struct {
	_ [0]func() // == would compare addresses

	// A string in its two parts: fmt calls no method of an unexported field,
	// and prints a pointer as an address.
	data *byte
	size int

	route bool // a pattern from the program's own code, and so no secret
}

// shown wraps one of the rule's keys.
func (r *rule) shown(text string) Key {
	return Key{data: unsafe.StringData(text), size: len(text), route: r.about.IsRoute(text)}
}

// String returns an address or a route whole. Any other key may be a secret, and
// is cut to its first few characters and a short hash, as in "sk_l…3f9a1c".
func (k Key) String() string {
	if k.route {
		return k.Whole()
	}
	return keytext.Shorten(k.Whole())
}

// Whole returns the key as [Limiter.Reset] and [Override] take it. Do not show or store it.
func (k Key) Whole() string {
	if k.size == 0 {
		return keytext.Global
	}
	return unsafe.String(k.data, k.size)
}

// Format implements fmt.Formatter, so that no verb shows more than String.
func (k Key) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, k.String()) }

// MarshalText returns what String does.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// keyOf returns the rule's key for a call, however long. req is nil in a direct call.
func (r *rule) keyOf(c *Call, req *request.State) string {
	if r.Key == nil {
		return ""
	}
	key, named := c.Key, false
	if len(c.Keys) > 0 {
		if own, ok := c.Keys[r.Name]; ok {
			key, named = own, true
		}
	}
	if req != nil {
		if req.GivenRead = false; key != "" || req.Given != "" { // spares a pointer write: see State.Reset
			req.Given = key
		}
		if found := r.Key(viewOf(req)); !named || req.GivenRead {
			if req.IsForeign() && r.about.Kind != ready.Address {
				found = strings.Clone(found) // it may come from a value that points into Fiber's buffers
			}
			return found
		}
	}
	return r.about.Counted(key)
}

// counted returns the key under which the rule counts a caller's. It is apart from
// standIn so that it is inlined.
func (r *rule) counted(key string) string {
	if r.Key != nil && key != "" && len(key) <= keytext.MaxBytes {
		return key
	}
	return r.standIn(key)
}

func (r *rule) standIn(key string) string {
	if r.Key == nil {
		return ""
	}
	if key == "" {
		r.log.Once(rulelog.EmptyKey)
	}
	return keytext.Bounded(key)
}

// typedKey returns the key that a direct call with this text is counted under.
func (r *rule) typedKey(text string) string {
	if r.Key == nil {
		return ""
	}
	return keytext.Bounded(r.about.Counted(text))
}

// checkTyped refuses text that is to get limits of its own, and can be no request's key.
func (r *rule) checkTyped(text string) error {
	_, err := r.about.Typed(text)
	return err
}

// warnOfDoubt logs a key with limits of its own that requests may well not have.
func (r *rule) warnOfDoubt(key string) {
	if advice := r.about.Doubt(key); advice != "" {
		r.log.Warn("weir: a key has limits of its own, but requests may not have it", "key", r.shown(key), "fix", advice)
	}
}
