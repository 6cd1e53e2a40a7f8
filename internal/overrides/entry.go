package overrides

import (
	"encoding/hex"
	"encoding/json"
	"hash/maphash"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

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
	Limits []store.Limit `json:"limits"`

	// Exact is set in a record whose limits have a quota. Limits then has a fixed window
	// in its place, since a release without quotas would ignore the whole override.
	Exact []store.Limit `json:"exact,omitempty"`

	Expires time.Time `json:"-"` // zero: never

	digest store.Digest
	known  atomic.Uint64 // this process's secret hash of the key, once a request has brought it
	timer  *time.Timer
}

// SetKey makes e the override for a key, without keeping the key.
func (e *Entry) SetKey(key, label string) {
	digest := store.DigestOf(key)
	e.Digest, e.Filter, e.Label = hex.EncodeToString(digest[:]), filterOf(key), label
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
func (e *Entry) Record() (store.Record, error) {
	stored := &Entry{Rule: e.Rule, Plan: e.Plan, Digest: e.Digest, Filter: e.Filter, Label: e.Label, Limits: slices.Clone(e.Limits)}
	for i, l := range e.Limits {
		if l.Algorithm() == store.AlgCalendar {
			stored.Limits[i], stored.Exact = store.FixedWindow(l.Count(), l.Window()), e.Limits
		}
	}
	data, err := json.Marshal(stored)
	return store.Record{ID: e.ID(), Data: string(data), Expires: e.Expires}, err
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
	return rule, e, err
}

// filterOf is a hash that is quick enough for every request. Only a key that
// passes it is worth a digest.
func filterOf(key string) uint32 { return uint32(xxhash.Sum64String(key)) }

var knownSeed = maphash.MakeSeed()

// isFor needs the digest, which is slow, only the first time.
func (e *Entry) isFor(key string) bool {
	hash := maphash.String(knownSeed, key) | 1
	if e.known.Load() == 0 && e.digest == store.DigestOf(key) {
		e.known.Store(hash)
	}
	return e.known.Load() == hash
}

func (e *Entry) live() bool { return e != nil && (e.Expires.IsZero() || time.Until(e.Expires) > 0) }
