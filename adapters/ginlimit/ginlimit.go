// Package ginlimit limits Gin applications.
//
//	r.Use(ginlimit.By(keyfunc.IP(), core.PerMinute(100)))
//
// The middleware goes on the engine, a group or one route. keyfunc.User reads
// what earlier middleware stored with c.Set. Gin's ClientIP is never used: by
// default it believes any client's headers.
//
// A breaker's deadline is on c.Request.Context(). It is on c itself only if the
// engine has ContextWithFallback.
package ginlimit

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/weir/weir/adapters/internal/gate"
	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
)

// New returns middleware that applies p. It panics if p is nil.
func New(p *core.Policy, opts ...Option) gin.HandlerFunc {
	g := gate.New(p, opts)
	return func(c *gin.Context) {
		var v gate.Verdict
		defer v.End()
		switch {
		case g.Admit(c.Writer.Header(), c.Request, router{c}, &v) && v.Tickets() == nil:
			c.Next()
		case v.Decision.Allowed:
			run(g, c, &v)
		default:
			refuse(g, c, &v)
		}
	}
}

// By returns middleware that gives each key the limits, counted in memory.
// It panics if key is nil.
func By(key keyfunc.Func, limits ...core.Limit) gin.HandlerFunc { return New(gate.By(key, limits)) }

// Check applies p inside a handler, with what only the handler knows, such as an
// account name from the body. If ok is false it has aborted c with the refusal,
// and the handler must return. Otherwise end the ticket as [core.Policy.Acquire] says.
func Check(c *gin.Context, p *core.Policy, call core.Call, opts ...Option) (t *core.Ticket, ok bool) {
	g := gate.New(p, opts)
	v := g.Check(c.Writer.Header(), c.Request, router{c}, call)
	if !v.Decision.Allowed {
		refuse(g, c, &v)
	}
	return v.Ticket, v.Decision.Allowed
}

// Usage is [core.Policy.Usage] for the client of c.
func Usage(c *gin.Context, p *core.Policy, call core.Call) ([]core.Standing, error) {
	return gate.Usage(p, c.Request, router{c}, call)
}

// run also serves the tickets of middleware further out, since HandleContext
// drops what that has put in c.
func run(g *config, c *gin.Context, v *gate.Verdict) {
	outer := c.Request
	c.Request = g.Enter(outer, v)
	defer func() { c.Request = gate.Leave(outer, c.Request) }()
	if notes := c.Request.Context().Value(request.NotesKey); notes != nil {
		c.Set(request.NotesKey, notes)
	}
	work := gate.Work{
		Serve: func() (int, error) {
			w, earlier := c.Writer, len(c.Errors)
			holding := &holdingWriter{writer{w}, v.Tickets()}
			c.Writer = holding
			defer func() {
				if c.Writer == gin.ResponseWriter(holding) { // or it is a lateWriter, which must stay
					c.Writer = w
				}
			}()
			c.Next()
			if c.Writer.Written() || c.Writer.Status() != http.StatusOK {
				return c.Writer.Status(), nil
			}
			if len(c.Errors) > earlier {
				return 0, c.Errors.Last()
			}
			return 0, nil
		},
		Refuse:   func(v *gate.Verdict) { refuse(g, c, v) },
		OnStatus: func(finish func(int)) { c.Writer = &lateWriter{writer{c.Writer}, finish} },
	}
	work.Run(v.Ticket)
}

func refuse(g *config, c *gin.Context, v *gate.Verdict) {
	c.Abort() // first, so that not even a refusal handler's c.Next goes on
	problem := g.Refuse(c.Writer.Header(), v, g.OnRefusal == nil)
	c.Status(problem.Status)
	if g.OnRefusal != nil {
		w := c.Writer
		c.Writer = refusalWriter{writer{w}}
		g.OnRefusal(c, problem.Status, v.Decision)
		c.Writer = w
		gate.NoStore(w.Header()) // for a status without a body, which Gin sends later
		if c.Writer.Written() || c.Writer.Status() != problem.Status {
			return
		}
		gate.Reclaim(c.Writer.Header())
	}
	_, _ = c.Writer.Write(problem.Body) // a failed write leaves nothing to do
}
