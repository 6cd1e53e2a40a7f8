package gate

import (
	"net/http"
	"unsafe"
)

// A Header is the headers of a response: an http.Header, or what Fiber or gRPC has
// in its place. Names are canonical.
type Header interface {
	Get(name string) string
	Set(name, value string)
	Del(name string)
}

// A ForeignHeader is any Header but an http.Header.
type ForeignHeader interface {
	Header

	// IsEmpty reports whether there is surely nothing to get or delete.
	IsEmpty() bool

	// SetStanding sets X-Ratelimit-Limit, -Remaining and -Reset. It may keep values.
	SetStanding(values *[3]string)
}

// foreign goes by way of any, for the reason that request.sourceOf does.
func foreign(h Header) ForeignHeader { return any(h).(ForeignHeader) }

// The functions below go straight to an http.Header's map, since its methods
// would spell each name anew and allocate each value.

func isEmpty(h Header) bool {
	if m, ok := h.(http.Header); ok {
		return len(m) == 0
	}
	return foreign(h).IsEmpty()
}

// only returns a header's value, or "" if it has none or several.
func only(h Header, name string) string {
	m, ok := h.(http.Header)
	if !ok {
		return h.Get(name)
	}
	if values := m[name]; len(values) == 1 {
		return values[0]
	}
	return ""
}

// put sets a header, and may keep its value in room.
func put(h Header, name, value string, room []string) {
	if m, ok := h.(http.Header); ok {
		room[0] = value
		m[name] = room[:1:1] // capped, so that Header.Add cannot overwrite a neighbour
	} else {
		h.Set(name, value)
	}
}

func forget(h Header, names []string) {
	m, isMap := h.(http.Header)
	for _, name := range names {
		if isMap {
			delete(m, name)
		} else {
			h.Del(name)
		}
	}
}

// HasLost reports whether a foreign response lacks the headers that an allowed verdict
// gave it, and is no refusal from further in.
func (s *Settings) HasLost(v *Verdict) bool {
	name := remainingHeader
	if s.noHeaders {
		name = ietfHeader
	}
	return v.Shown.Rule != "" && (!s.noHeaders || s.ietf) && v.Header().Get(name) == "" && v.Header().Get(retryAfterHeader) == ""
}

// ShowAgain sets those headers, as AdmitForeign did.
func (s *Settings) ShowAgain(id unsafe.Pointer, v *Verdict) { s.show(id, v.Header(), v) }
