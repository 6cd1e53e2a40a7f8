package figures

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"time"

	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/internal/alias"
	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/overrides"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/store"
)

// A Client is what other instances may know of a key.
type Client struct {
	Label   string   `json:"key"`               // the key as it may be shown
	Hash    string   `json:"hash,omitempty"`    // its digest and filter, unless Label is all of it
	Account *Account `json:"account,omitempty"` // as last seen

	Whole string `json:"-"` // the key, if this instance has it
}

// ClientOf describes a key as the rule's function spells it, or an alias. a may be nil.
func ClientOf(rule sibling.Rule, key string, a *account.Account) Client {
	counted := keytext.Bounded(key)
	c := Client{Label: rule.Shown(counted), Account: accountOf(a), Whole: key}
	if counted != c.Label {
		digest := store.DigestOf(counted)
		c.Hash = base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(digest[:], overrides.FilterOf(counted)))
	}
	return c
}

// Counted returns what the store takes for the key: itself, or its alias.
func (c Client) Counted() string {
	hash, _ := base64.RawURLEncoding.DecodeString(c.Hash)
	const size = len(store.Digest{})
	switch {
	case c.Whole != "":
		return keytext.Bounded(c.Whole)
	case len(hash) != size+4:
		return c.Label
	}
	return alias.For(alias.Parts{Digest: store.Digest(hash), Filter: binary.BigEndian.Uint32(hash[size:]), Label: c.Label})
}

// Key returns the key, or if this instance does not have it, its alias. The rule's
// Account function must not get that: see [account.With].
func (c Client) Key(rule sibling.Rule) string {
	key := cmp.Or(c.Whole, c.Counted())
	if alias.Is(key) { // it would not find the limits that the Config gives the key
		parts := alias.Open(key)
		for listed := range rule.Keys {
			if overrides.FilterOf(listed) == parts.Filter && store.DigestOf(listed) == parts.Digest {
				return listed
			}
		}
	}
	return key
}

// An Account is an [account.Account] as JSON can carry it.
type Account struct {
	Name   string        `json:"name,omitempty"`
	Plan   string        `json:"plan,omitempty"`
	Limits []store.Limit `json:"limits,omitempty"`
	Anchor anchor        `json:"anchor,omitzero"`
}

func accountOf(a *account.Account) *Account {
	if a == nil {
		return nil
	}
	return &Account{cut(a.Name), cut(a.Plan), a.Limits, anchorOf(a.Anchor)}
}

// Value returns the account. That of nil is empty.
func (a *Account) Value() account.Account {
	if a == nil {
		return account.Account{}
	}
	return account.Account{Name: a.Name, Plan: a.Plan, Limits: a.Limits, Anchor: a.Anchor.time()}
}

func cut(text string) string { return text[:min(len(text), account.MaxNameBytes)] }

// An anchor is a time with its Location, which time.Time's own JSON drops.
type anchor struct {
	Micro  int64  `json:"micro"`
	Offset int    `json:"offset,omitempty"`
	Zone   string `json:"zone,omitempty"` // unless its offset never changes
}

func anchorOf(t time.Time) (a anchor) {
	a.Micro = t.UnixMicro() - time.Time{}.UnixMicro()
	_, a.Offset = t.Zone()
	if start, end := t.ZoneBounds(); !start.IsZero() || !end.IsZero() {
		a.Zone = t.Location().String()
	}
	return a
}

func (a anchor) time() time.Time {
	zone, err := time.LoadLocation(a.Zone)
	if err != nil || a.Zone == "" && a.Offset != 0 {
		zone = time.FixedZone("", a.Offset)
	}
	return time.UnixMicro(a.Micro + time.Time{}.UnixMicro()).In(zone)
}
