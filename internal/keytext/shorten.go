// Package keytext writes keys as text. The key functions, and whatever reads a
// key that somebody typed, both spell it with this package, so the two agree.
package keytext

import (
	"encoding/hex"
	"strings"
	"unicode"

	"github.com/weir/weir/internal/alias"
	"github.com/weir/weir/store"
)

const (
	// Empty is the key of the requests whose key function returns "".
	Empty = "(empty)"

	// Global is how the key of a rule without a key function is shown.
	Global = "(all)"

	// MaxBytes is the length of the longest key that is kept as it is.
	MaxBytes = 1024

	standInStart = 32 // bytes of a longer key that its stand-in begins with
	ellipsis     = "…"

	maxPositions = 3 // how deeply keyfunc.First may be nested around an address that is shown
)

// Bounded gives the empty key its name, and a huge one a short stand-in.
func Bounded(key string) string {
	if key == "" {
		return Empty
	}
	if len(key) > MaxBytes {
		digest := store.DigestOf(key)
		return key[:standInStart] + ellipsis + hex.EncodeToString(digest[:])
	}
	return key
}

// IsStandIn reports whether key is what Bounded puts in place of another.
func IsStandIn(key string) bool {
	return key == Empty || alias.Is(key) || len(key) == standInStart+len(ellipsis)+hex.EncodedLen(len(store.Digest{})) &&
		strings.HasPrefix(key[standInStart:], ellipsis)
}

// Shorten returns a key as it may be logged. An address is left as it is. Any
// other key may be a secret, and is cut to its first few characters and a short
// hash, as in "sk_l…3f9a1c".
func Shorten(key string) string {
	if key == "" {
		return Global
	}
	if alias.Is(key) {
		return alias.Open(key).Label
	}
	if key == Empty || key == Global || isAddressKey(key) {
		return key
	}
	runes := []rune(key[:min(len(key), 64)])
	start := strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, string(runes[:min(len(runes)/3, 8)]))
	digest := store.DigestOf(key)
	return start + ellipsis + hex.EncodeToString(digest[:3])
}

// isAddressKey reports whether key is an address or a range, alone or after the
// positions that keyfunc.First puts before it.
func isAddressKey(key string) bool {
	if strings.ContainsAny(key, "%_") { // a zone and a port's name are free text
		return false
	}
	for range maxPositions + 1 {
		if ParseRange(key).IsValid() {
			return true
		}
		i, rest, ok := CutPosition(key)
		if !ok || i >= 9 { // a longer number may be a secret
			break
		}
		key = rest
	}
	return false
}
