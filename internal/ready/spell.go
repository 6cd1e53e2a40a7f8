package ready

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/keytext"
)

// Counted returns text as the key function spells it. Text that it could not
// have written is returned as it is, since a direct call may count anything.
func (d *Description) Counted(text string) string {
	// Every direct call comes here, and most bring text that has one spelling only.
	if d.Kind == Given || d.Kind == Address && isDotted(text) {
		return text
	}
	if key, miss := d.spell(text); miss.by == nil {
		return key
	}
	return text
}

// isDotted reports whether text has only digits and dots, and so is an IPv4 key or no address at all.
func isDotted(text string) bool {
	for i := range len(text) {
		if c := text[i]; c-'0' > 9 && c != '.' {
			return false
		}
	}
	return true
}

// A misfit is text that a function, or a part of one, cannot have written.
type misfit struct {
	by   *Description // nil if the text fits
	text string
}

// spell allocates nothing for text that is spelled right or does not fit.
func (d *Description) spell(text string) (string, misfit) {
	if text == "" || keytext.IsStandIn(text) {
		return text, misfit{}
	}
	key, ok := text, true
	switch d.Kind {
	case Address:
		key, ok = keytext.TypedAddress(text, d.ipv6Bits)
	case Host:
		key, ok = keytext.TypedHost(text)
	case Route:
		if key, ok = keytext.TypedRoute(text); !ok {
			// A plain word is more often the name of a job than of a host, and keeps its case.
			if key, ok = keytext.TypedHost(text); isWord(text) {
				key = text
			}
		}
	case Join:
		return d.spellJoin(text)
	case First:
		return d.spellFirst(text)
	default:
	}
	if !ok {
		return "", misfit{d, text}
	}
	return key, misfit{}
}

func isWord(text string) bool { return !strings.ContainsAny(text, ".: ") }

func (d *Description) spellJoin(text string) (string, misfit) {
	var buf [128]byte
	key, rest := buf[:0], text
	for i := range d.Parts {
		part, after, more := keytext.CutPart(rest)
		if more != (i < len(d.Parts)-1) {
			return "", misfit{d, text}
		}
		part, miss := d.Parts[i].spell(part)
		if miss.by != nil {
			return "", miss
		}
		if key, rest = append(key, keytext.EscapePart(part)...), after; more {
			key = append(key, '|')
		}
	}
	switch {
	case len(key) == len(d.Parts)-1: // nothing but bars
		return "", misfit{}
	case string(key) == text:
		return text, misfit{}
	}
	return string(key), misfit{}
}

// spellFirst takes the position from the text if it has one. Otherwise an address
// belongs to the first part that writes addresses, and other text to the only part
// that could have written it.
func (d *Description) spellFirst(text string) (string, misfit) {
	i, rest, ok := keytext.CutPosition(text)
	positioned := ok && i < len(d.Parts)
	if !positioned {
		if i, rest = d.partFor(text), text; i < 0 {
			return "", misfit{d, text}
		}
	}
	key, miss := d.Parts[i].spell(rest)
	switch {
	case miss.by != nil, key == "":
		return "", miss
	case positioned && key == rest:
		return text, misfit{}
	}
	return keytext.AtPosition(i, key), misfit{}
}

// partFor returns the index of the part that text belongs to, or -1.
func (d *Description) partFor(text string) int {
	found := slices.IndexFunc(d.Parts, Description.writesAddresses)
	if found >= 0 && keytext.ResemblesAddress(text) {
		return found
	}
	found = -1
	for i := range d.Parts {
		if _, miss := d.Parts[i].spell(text); miss.by == nil {
			if found >= 0 {
				return -1
			}
			found = i
		}
	}
	return found
}

func (d Description) writesAddresses() bool {
	return d.Kind == Address || d.Kind == First && slices.ContainsFunc(d.Parts, Description.writesAddresses)
}
