package gate

import (
	"bufio"
	"io"
	"net"
	"net/http"

	"github.com/felixge/httpsnoop"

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

// Wrap returns a writer with the same optional interfaces as under.
func (w *Watch) Wrap(under http.ResponseWriter) http.ResponseWriter {
	if w.under = under; len(w.Tickets) > 0 && hidesHijacker(under) {
		under = controlled{under}
	}
	return httpsnoop.Wrap(under, httpsnoop.Hooks{
		WriteHeader: func(next httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
			return func(status int) {
				if w.Refusal != 0 {
					NoStore(w.under.Header())
				}
				next(status)
				if status >= http.StatusOK || status == http.StatusSwitchingProtocols {
					w.saw(status)
				}
			}
		},
		Write: func(next httpsnoop.WriteFunc) httpsnoop.WriteFunc {
			return func(b []byte) (int, error) { w.begin(); return next(b) }
		},
		WriteString: func(next httpsnoop.WriteStringFunc) httpsnoop.WriteStringFunc {
			return func(s string) (int, error) { w.begin(); return next(s) }
		},
		Flush: func(next httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() { w.begin(); next() }
		},
		ReadFrom: w.readFrom,
		Hijack:   w.hijack,
	})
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

// readFrom allows for net/http, which sends no status for an empty source.
func (w *Watch) readFrom(next httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
	return func(src io.Reader) (int64, error) {
		if w.Refusal != 0 {
			w.begin()
		}
		n, err := next(src)
		if n > 0 {
			w.begin()
		}
		return n, err
	}
}

func (w *Watch) hijack(next httpsnoop.HijackFunc) httpsnoop.HijackFunc {
	return func() (net.Conn, *bufio.ReadWriter, error) {
		conn, buffered, err := next()
		if err == nil {
			w.saw(http.StatusSwitchingProtocols)
			conn = Hold(conn, w.Tickets)
		}
		return conn, buffered, err
	}
}

// Replace wraps the writer in a framework's field, until restore is called.
func (w *Watch) Replace(field *http.ResponseWriter) (restore func()) {
	*field = w.Wrap(*field)
	return func() { *field = w.under }
}
