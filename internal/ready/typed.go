package ready

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/alias"
	"github.com/weir/weir/internal/keytext"
)

// Typed is Counted for a key that is to get limits of its own. Text that can be
// no request's key is an error, which shows how the function's keys are written
// and does not repeat a secret.
func (d *Description) Typed(text string) (string, error) {
	key, miss := d.spell(text)
	if miss.by == nil {
		return key, nil
	}
	if wide := keytext.ParseRange(strings.TrimSpace(miss.text)); miss.by.Kind == Address && wide.IsValid() {
		return "", fmt.Errorf("%v holds many clients, and a key is one; give one address, or match the range in code with match.Addresses", wide)
	}
	shown := miss.text
	if !keytext.ResemblesAddress(shown) {
		shown = keytext.Shorten(shown)
	}
	return "", fmt.Errorf("%q %s; write the key like %s", shown, miss.by.complaint(), `"`+strings.Join(d.examples(), `" or "`)+`"`)
}

func (d *Description) complaint() string {
	switch d.Kind {
	case Address:
		return "is not an address"
	case Host:
		return "is not a host"
	case Route:
		return "is not a method and a route pattern"
	case Join:
		return fmt.Sprintf("does not have the %d parts of keyfunc.Join", len(d.Parts))
	default:
		return "does not say which function of keyfunc.First it comes from"
	}
}

// examples returns a key of each form that the function writes.
func (d *Description) examples() (all []string) {
	switch d.Kind {
	case Address:
		return []string{"203.0.113.7"}
	case Host:
		return []string{"api.example.com"}
	case Route:
		return []string{"GET /users/{id}"}
	case Join:
		for _, part := range d.Parts {
			all = append(all, keytext.EscapePart(part.examples()[0]))
		}
		return []string{strings.Join(all, "|")}
	case First:
		for i, part := range d.Parts {
			for _, example := range part.examples() {
				all = append(all, keytext.AtPosition(i, example))
			}
		}
		return all
	default:
		return []string{"alice"}
	}
}

// Doubt returns advice to log about a key that Typed has returned, if requests
// may well not have it, and otherwise "".
func (d *Description) Doubt(key string) string {
	switch d.Kind {
	case Opaque:
		// The user's function may wrap an address function, or write addresses its own way.
		if usual, ok := keytext.TypedAddress(key, d.ipv6Bits); ok && usual != key {
			return fmt.Sprintf("the key function is your own, so the key is taken as typed; if it returns what keyfunc.IP does, type %q", usual)
		} else if !ok && keytext.ResemblesAddress(key) {
			return "the key function is your own, so the key is taken as typed; if it returns addresses, give one address"
		}
	case Route:
		if isWord(key) && key != keytext.Unmatched && key != "" && !keytext.IsStandIn(key) {
			return `the key is taken for a host, or for a direct call's key; a route is written like "GET /users/{id}"`
		}
	case First:
		if i, rest, ok := keytext.CutPosition(key); ok && i < len(d.Parts) {
			return d.Parts[i].Doubt(rest)
		}
	case Join:
		for i := range d.Parts {
			var part string
			if part, key, _ = keytext.CutPart(key); d.Parts[i].Doubt(part) != "" {
				return d.Parts[i].Doubt(part)
			}
		}
	default:
	}
	return ""
}

// IsRoute reports whether key is a route from the program's own code, and so no
// secret. A direct call may have given a rule for routes any other text.
func (d *Description) IsRoute(key string) bool {
	if d.Kind != Route || alias.Is(key) {
		return false
	}
	spelled, ok := keytext.TypedRoute(key)
	return ok && spelled == key
}

// WritesLike reports whether two functions would write the same client's key the same way.
// Of free text, that can only be hoped.
func (d Description) WritesLike(other Description) bool {
	isText := func(k Kind) bool { return k == Opaque || k == Given || k == Text }
	return isText(d.Kind) && isText(other.Kind) ||
		d.Kind == other.Kind && slices.EqualFunc(d.Parts, other.Parts, Description.WritesLike)
}

// Bare returns one of the function's keys without the positions that keyfunc.First has put before it.
func (d *Description) Bare(key string) string {
	if i, rest, ok := keytext.CutPosition(key); ok && d.Kind == First && i < len(d.Parts) && !keytext.IsStandIn(key) {
		return d.Parts[i].Bare(rest)
	}
	return key
}
