package gate

import (
	"net/http"

	"github.com/weir/weir/core"
)

// A Watch learns the status of a response.
type Watch struct {
	// Status is 0 until the response begins, and 101 for a hijacked connection.
	Status int

	// Refusal, if not 0, is the status of the refusal that is being written. It is
	// sent when a body comes without a status, and the response is kept from caches.
	Refusal int

	// Tickets keep their slots while a hijacked connection is open.
	Tickets []*core.Ticket

	under http.ResponseWriter
}

// Wrap returns a writer that can be flushed and hijacked if under can.
func (w *Watch) Wrap(under http.ResponseWriter) http.ResponseWriter {
	w.under = under
	if canHijack(under) {
		return hijacker{flusher{writer{w}}}
	} else if _, ok := under.(http.Flusher); ok {
		return flusher{writer{w}}
	}
	return writer{w}
}

func (w *Watch) saw(status int) {
	if w.Status == 0 {
		w.Status = status
	}
}

func (w *Watch) begin() {
	if w.Status == 0 && w.Refusal != 0 {
		NoStore(w.under.Header())
		w.under.WriteHeader(w.Refusal)
		w.saw(w.Refusal)
	}
	w.saw(http.StatusOK)
}

// Replace wraps the writer in a framework's field, until restore is called.
func (w *Watch) Replace(field *http.ResponseWriter) (restore func()) {
	*field = w.Wrap(*field)
	return func() { *field = w.under }
}
