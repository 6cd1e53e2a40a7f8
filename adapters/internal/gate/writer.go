package gate

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"time"
)

// A writer passes a response on, and tells a Watch. It is one pointer, so an interface holds
// it without an allocation. Handlers choose their way by whether a writer flushes or hijacks,
// so those have types of their own; any other method answers http.ErrNotSupported if it must.
type (
	writer   struct{ watch *Watch }
	flusher  struct{ writer }
	hijacker struct{ flusher }
)

func (w writer) Unwrap() http.ResponseWriter { return w.watch.under }
func (w writer) Header() http.Header         { return w.watch.under.Header() }

func (w writer) WriteHeader(status int) {
	if w.watch.Refusal != 0 {
		NoStore(w.Header())
	}
	w.watch.under.WriteHeader(status)
	if status >= http.StatusOK || status == http.StatusSwitchingProtocols {
		w.watch.saw(status)
	}
}

func (w writer) Write(b []byte) (int, error) {
	w.watch.begin()
	return w.watch.under.Write(b)
}

func (w writer) WriteString(s string) (int, error) {
	w.watch.begin()
	return io.WriteString(w.watch.under, s)
}

// ReadFrom allows for net/http, which sends no status for an empty source.
func (w writer) ReadFrom(src io.Reader) (n int64, err error) {
	if w.watch.Refusal != 0 {
		w.watch.begin()
	}
	if under, ok := w.watch.under.(io.ReaderFrom); ok {
		n, err = under.ReadFrom(src)
	} else {
		n, err = io.Copy(w.watch.under, src)
	}
	if n > 0 {
		w.watch.begin()
	}
	return n, err
}

func (w writer) control() *http.ResponseController { return http.NewResponseController(w.watch.under) }

func (w writer) SetReadDeadline(t time.Time) error  { return w.control().SetReadDeadline(t) }
func (w writer) SetWriteDeadline(t time.Time) error { return w.control().SetWriteDeadline(t) }
func (w writer) EnableFullDuplex() error            { return w.control().EnableFullDuplex() }

func (w flusher) Flush() { _ = w.FlushError() } // a Flusher has no way to tell

func (w flusher) FlushError() error {
	w.watch.begin()
	return w.control().Flush()
}

func (w flusher) Push(target string, opts *http.PushOptions) error {
	if under, ok := w.watch.under.(http.Pusher); ok {
		return under.Push(target, opts)
	}
	return http.ErrNotSupported
}

// CloseNotify is deprecated, but Gin's Stream panics without it.
func (w flusher) CloseNotify() <-chan bool {
	if under, ok := w.watch.under.(interface{ CloseNotify() <-chan bool }); ok {
		return under.CloseNotify()
	}
	return nil
}

func (w hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := w.control().Hijack()
	if err == nil {
		w.watch.saw(http.StatusSwitchingProtocols)
		conn = Hold(conn, w.watch.Tickets)
	}
	return conn, buffered, err
}
