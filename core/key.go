package core

import (
	"encoding/hex"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unsafe"

	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/store"
)

const (
	emptyKey  = "(empty)" // for requests whose key function returns ""
	globalKey = "(all)"   // how the key of a rule without a key function is shown; it is ""

	maxKeyBytes = 1024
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

// KeyOf wraps the text of a key.
func KeyOf(whole string) Key {
	if whole == "" {
		return Key{}
	}
	return Key{data: unsafe.StringData(whole), size: len(whole)}
}

// shown wraps one of the rule's keys. A direct call may have given a rule for
// routes any text, so the text must look like a route too.
func (r *rule) shown(text string) Key {
	key := KeyOf(text)
	key.route = r.byRoute && (strings.Contains(text, " /") || text == "(unmatched)")
	return key
}

// String returns an address or a route whole. Any other key may be a secret, and
// is cut to its first few characters and a short hash, as in "sk_l…3f9a1c".
func (k Key) String() string {
	whole := k.Whole()
	// An IPv6 zone is free text.
	if k.route || isAddress(whole) && !strings.Contains(whole, "%") || whole == emptyKey || whole == globalKey {
		return whole
	}
	runes := []rune(whole[:min(len(whole), 64)])
	start := strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, string(runes[:min(len(runes)/3, 8)]))
	digest := store.DigestOf(whole)
	return start + "…" + hex.EncodeToString(digest[:3])
}

// Whole returns the key as [Limiter.Reset] and [Override] take it. Do not show or store it.
func (k Key) Whole() string {
	if k.size == 0 {
		return globalKey
	}
	return unsafe.String(k.data, k.size)
}

// Format implements fmt.Formatter, so that no verb shows more than String.
func (k Key) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, k.String()) }

// MarshalText returns what String does.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// keyOf returns the rule's key for a call. req is nil in a direct call.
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
			key = found
		}
	}
	return r.counted(key)
}

// counted returns the key under which the rule counts a caller's. It is apart from
// standIn so that it is inlined.
func (r *rule) counted(key string) string {
	if r.Key != nil && key != "" && len(key) <= maxKeyBytes {
		return key
	}
	return r.standIn(key)
}

func (r *rule) standIn(key string) string {
	if r.Key == nil {
		return ""
	}
	if key == "" {
		r.warn(emptyKeyMistake)
	}
	return boundedKey(key)
}

// boundedKey gives the empty key its name, and a huge one a short stand-in.
func boundedKey(key string) string {
	if key == "" {
		return emptyKey
	}
	if len(key) > maxKeyBytes {
		return digestKey(key)
	}
	return key
}

func digestKey(key string) string {
	digest := store.DigestOf(key)
	return key[:32] + "…" + hex.EncodeToString(digest[:])
}
