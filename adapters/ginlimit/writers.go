package ginlimit

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/weir/weir/adapters/internal/gate"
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
