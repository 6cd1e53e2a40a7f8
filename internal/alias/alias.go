// Package alias names a key on an instance that has never seen it.
//
// An alias is a string that passes for the key wherever the key is only hashed or
// shown: it has the key's digest, filter and label. So the calls that take a key
// need no second form. It begins with a secret of this process, so that no client
// can send one, and must never be stored or shown.
package alias

import (
	"crypto/rand"
	"encoding/binary"
	"strings"
)

// Parts are what may be known of a key that is a secret.
type Parts struct {
	Digest [16]byte
	Filter uint32 // the quick hash by which an override is found
	Label  string // the key as it may be shown
}

// No key of a request begins with this byte, so the secret is not even compared.
const mark = "\x00"

var prefix = mark + rand.Text()

// For returns the alias of the key that has these parts.
func For(p Parts) string {
	return prefix + string(binary.BigEndian.AppendUint32(p.Digest[:], p.Filter)) + p.Label
}

// Is reports whether key is an alias.
func Is(key string) bool { return key != "" && key[0] == mark[0] && strings.HasPrefix(key, prefix) }

// Open returns the parts of a key that is an alias.
func Open(key string) (p Parts) {
	rest := key[len(prefix):]
	rest = rest[copy(p.Digest[:], rest):]
	p.Filter, p.Label = binary.BigEndian.Uint32([]byte(rest[:4])), rest[4:]
	return p
}
