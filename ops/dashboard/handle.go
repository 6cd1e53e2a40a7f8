package dashboard

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"net/http"

	"github.com/weir/weir/internal/alias"
	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/ops/internal/figures"
)

// A handle stands for a key that may be a secret. It holds all that a call needs, so it takes
// no memory and outlasts the key's place in a list. For a store with a board that is the
// key's hash, which every instance can use. Any other store needs the key itself, sealed.
type handle struct {
	Rule string `json:"rule"` // whose function wrote the key
	figures.Client
	Sealed []byte `json:"sealed,omitempty"`
}

func (d *dashboard) handleOf(rule string, c figures.Client) string {
	h := handle{Rule: rule, Client: c}
	if board, _ := d.inside.Board(); board == nil && c.Hash != "" {
		h.Hash, h.Sealed = "", d.sealer.seal(c.Whole)
	}
	data, _ := json.Marshal(h) // its limits have been checked, and nothing else can fail
	// With a checksum, a handle that was copied badly cannot block somebody else, or nobody.
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
}

func (d *dashboard) readHandle(text string) (h handle, ok bool) {
	data, err := base64.RawURLEncoding.DecodeString(text)
	end := len(data) - crc32.Size
	if err != nil || end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) ||
		json.Unmarshal(data[:end], &h) != nil || h.Label == "" || len(h.Label) > keytext.MaxBytes {
		return h, false
	}
	if h.Sealed != nil {
		h.Whole, ok = d.sealer.open(h.Sealed)
		return h, ok
	}
	board, _ := d.inside.Board()
	return h, h.Hash == "" || board != nil
}

// openHandle sets the key of s, which may be on another rule than the handle is from.
func (d *dashboard) openHandle(text string, s *subject) error {
	h, ok := d.readHandle(text)
	if !ok {
		return fail(http.StatusGone, "the handle is damaged, or is not from this instance or one that shares its Redis; pick the key again, or give it whole")
	}
	if s.key = h.Key(s.inner); h.Rule == s.rule.Name {
		s.seen = h.Account
		return nil
	}
	from, err := d.inside.Rule(h.Rule)
	switch {
	case err == nil && from.About.WritesLike(*s.inner.About) && s.key != keytext.Global:
		return nil
	case err == nil && !alias.Is(s.key) && s.key != keytext.Global:
		s.key = from.About.Bare(s.key)
		return nil
	}
	return fail(http.StatusConflict, "the key was picked on rule %q, and rule %q writes its keys another way; type the key whole", h.Rule, s.rule.Name)
}
