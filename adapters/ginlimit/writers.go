package ginlimit

import (
	"bufio"
	"net"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/weir/weir/adapters/internal/gate"
	"github.com/weir/weir/core"
)

// A writer is the base of those below. Its Unwrap is for http.ResponseController.
type writer struct{ gin.ResponseWriter }

func (w writer) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// A lateWriter learns the status that outer middleware gives to c.Errors.
type lateWriter struct {
	writer
	finish func(status int)
}

func (w *lateWriter) WriteHeader(status int) {
	w.ResponseWriter.WriteHeader(status)
	w.finish(w.Status())
}

// A holdingWriter has tickets keep their slots while a hijacked connection is open.
type holdingWriter struct {
	writer
	tickets []*core.Ticket
}

func (w *holdingWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := w.ResponseWriter.Hijack()
	if err == nil {
		conn = gate.Hold(conn, w.tickets)
	}
	return conn, buffered, err
}

// A refusalWriter keeps what a refusal handler writes from caches.
type refusalWriter struct{ writer }

func (w refusalWriter) uncached() gin.ResponseWriter {
	gate.NoStore(w.Header())
	return w.ResponseWriter
}

func (w refusalWriter) WriteHeaderNow()                   { w.uncached().WriteHeaderNow() }
func (w refusalWriter) Write(b []byte) (int, error)       { return w.uncached().Write(b) }
func (w refusalWriter) WriteString(s string) (int, error) { return w.uncached().WriteString(s) }
func (w refusalWriter) Flush()                            { w.uncached().Flush() }
