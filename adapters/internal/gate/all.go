package gate

import (
	"net/http"
	"slices"
	"strings"

	"github.com/weir/weir/core"
)

// A HeaderFunc sets headers from every limit that may be shown.
type HeaderFunc = func(h http.Header, standings []core.Standing)

// listsAll reports whether an option needs every limit's standing.
func (s *Settings) listsAll() bool { return s.ietf || s.headerFunc != nil }

// showAll sets the headers of those options.
func (s *Settings) showAll(h Header, v *Verdict) {
	if s.ietf && v.Shown.Rule != "" {
		addIETF(h, v)
	}
	if s.headerFunc == nil || len(v.Standings) == 0 {
		return
	}
	unfinished := v.Ticket
	defer func() { unfinished.Finish(http.StatusInternalServerError) }() // if the function panics
	callOn(h, s.headerFunc, slices.Clone(v.Standings))                   // which it may keep
	unfinished = nil
}

func callOn(h Header, f HeaderFunc, standings []core.Standing) {
	if own, ok := h.(http.Header); ok {
		f(own, standings)
		return
	}
	set := http.Header{}
	f(set, standings)
	for name, values := range set {
		h.Set(http.CanonicalHeaderKey(name), oneLine.Replace(strings.Join(values, ", ")))
	}
}

// oneLine does to a value what net/http does.
var oneLine = strings.NewReplacer("\n", " ", "\r", " ")
