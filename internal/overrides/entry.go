package overrides

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/alias"
	"github.com/weir/weir/store"
)

// An Entry is one override. Its JSON is a stored format: every later version
// must read it. With neither a Plan nor a Digest, it is for all keys.
type Entry struct {
	Rule   string        `json:"rule"`
	Plan   string        `json:"plan,omitempty"`
	Digest string        `json:"digest,omitempty"` // of the key, in hex
	Filter uint32        `json:"filter,omitempty"`
	Label  string        `json:"label,omitempty"` // the key as it may be shown
	Name   string        `json:"name,omitempty"`  // of the key's account
	Limits []store.Limit `json:"limits"`
	Nonce  string        `json:"nonce,omitempty"` // tells a block from an earlier one
	Under  *Covered      `json:"under,omitempty"`

	// Exact is set in a record whose limits have a quota. Limits then has a fixed window
	// in its place, since a release without quotas would ignore the whole override.
	Exact []store.Limit `json:"exact,omitempty"`

	Expires time.Time `json:"-"` // zero: never

	digest store.Digest
	known  atomic.Uint64 // this process's secret hash of the key, once a request has brought it
	timer  *time.Timer
	under  *Entry // made from Under
}

// Covered is the override that comes back when a block ends.
type Covered struct {
	Limits  []store.Limit `json:"limits"`
	Expires time.Time     `json:"expires,omitzero"`
}

// Blocks reports whether e refuses every request.
func (e *Entry) Blocks() bool { return Blocks(e.Limits) }

// Blocks reports whether limits refuse every request.
func Blocks(limits []store.Limit) bool {
	return slices.ContainsFunc(limits, func(l store.Limit) bool { return l.Count() == 0 && l.Algorithm() != store.AlgUnlimited })
}

// Covers returns the override under e, or nil.
func (e *Entry) Covers() *Entry {
	if e == nil {
		return nil
	}
	return e.under.inForce()
}

// Revision changes with the limits, and with each block.
func (e *Entry) Revision() string {
	return fmt.Sprintf("%08x", FilterOf(fmt.Sprint(e.Nonce, e.Limits)))
}

// SetKey makes e the override for a key, without keeping the key.
func (e *Entry) SetKey(key, label string) {
	digest := store.DigestOf(key)
	e.Digest, e.Filter, e.Label = hex.EncodeToString(digest[:]), FilterOf(key), label
}

// ID is the same for all overrides of one key, plan or whole rule.
func (e *Entry) ID() string {
	target := "all"
	if e.Digest != "" {
		target = "key/" + e.Digest
	} else if e.Plan != "" {
		target = "plan/" + url.PathEscape(e.Plan)
	}
	return url.PathEscape(e.Rule) + "/" + target
}

// Record returns e as it is published. A record with only the ID clears it.
func (e *Entry) Record() store.Record {
	stored := &Entry{
		Rule: e.Rule, Plan: e.Plan, Digest: e.Digest, Filter: e.Filter, Label: e.Label, Name: e.Name,
		Limits: slices.Clone(e.Limits), Nonce: e.Nonce, Under: e.Under,
	}
	for i, l := range e.Limits {
		if l.Algorithm() == store.AlgCalendar {
			stored.Limits[i], stored.Exact = store.FixedWindow(l.Count(), l.Window()), e.Limits
		}
	}
	data, _ := json.Marshal(stored) // its limits have been checked, and nothing else can fail
	return store.Record{ID: e.ID(), Data: string(data), Expires: e.Expires}
}

// decode returns a nil Entry for a record that clears one.
func decode(record store.Record) (rule string, e *Entry, err error) {
	escaped, _, _ := strings.Cut(record.ID, "/")
	if rule, err = url.PathUnescape(escaped); err != nil || record.Data == "" {
		return rule, nil, err
	}
	e = &Entry{Expires: record.Expires}
	if err := json.Unmarshal([]byte(record.Data), e); err != nil {
		return rule, nil, err
	}
	if e.Exact != nil {
		e.Limits, e.Exact = e.Exact, nil
	}
	digest, err := hex.DecodeString(e.Digest)
	copy(e.digest[:], digest)
	if u := e.Under; u != nil {
		e.under = &Entry{
			Rule: e.Rule, Plan: e.Plan, Digest: e.Digest, Filter: e.Filter, Label: e.Label, Name: e.Name,
			Limits: u.Limits, Expires: u.Expires, digest: e.digest,
		}
	}
	return rule, e, err
}

// FilterOf is a hash that is quick enough for every request. Only a key that
// passes it is worth a digest.
func FilterOf(key string) uint32 {
	if alias.Is(key) {
		return alias.Open(key).Filter
	}
	return uint32(xxhash.Sum64String(key))
}

var knownSeed = maphash.MakeSeed()

// isFor needs the digest, which is slow, only the first time.
func (e *Entry) isFor(key string) bool {
	if alias.Is(key) {
		return e.digest == store.DigestOf(key)
	}
	hash := maphash.String(knownSeed, key) | 1
	if e.known.Load() == 0 && e.digest == store.DigestOf(key) {
		e.known.Store(hash)
	}
	return e.known.Load() == hash
}

// inForce returns e, or once that has ended what it covered, or nil.
func (e *Entry) inForce() *Entry {
	for e != nil && !e.Expires.IsZero() && time.Until(e.Expires) <= 0 {
		e = e.under
	}
	return e
}
