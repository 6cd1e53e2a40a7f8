package adapters_test

import (
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/weir/weir/adapters/ginlimit"
	"github.com/weir/weir/core"
)

func init() { gin.SetMode(gin.ReleaseMode) }

// A statusError is an application's own error, whose status only its error
// handler knows.
type statusError int

func (e statusError) Error() string { return http.StatusText(int(e)) }

func buildGin(a app) http.Handler {
	opts := pick(a.options, ginlimit.WithIETFDraft11(), ginlimit.WithoutHeaders(), ginlimit.WithDecision(), ginlimit.WithJitter(a.jitter),
		ginlimit.WithRefusalHandler(func(c *gin.Context, status int, d core.Decision) {
			a.onRefusal(c.Writer, status, d)
			c.Next() // a mistake, which must not run the handler
		}))
	at := middleware(a, ginlimit.New, opts)
	r := gin.New()
	h := func(c *gin.Context) {
		a.handler(&exchange{
			w: c.Writer, r: c.Request, ctx: c,
			forward:  func(path string) { c.Request.URL.Path = path; r.HandleContext(c) },
			fail:     func(status int) { _ = c.Error(statusError(status)) },
			check:    func(p *core.Policy, call core.Call) (*core.Ticket, bool) { return ginlimit.Check(c, p, call, opts...) },
			usage:    func(p *core.Policy) ([]core.Standing, error) { return ginlimit.Usage(c, p, core.Call{}) },
			decision: func() (core.Decision, bool) { return ginlimit.Decision(c) },
		})
	}
	r.Use(func(c *gin.Context) {
		if user := c.GetHeader("X-User"); user != "" {
			c.Set(userKey, user)
		}
		if c.Next(); len(c.Errors) > 0 && !c.Writer.Written() {
			c.Status(int(c.Errors.Last().Err.(statusError))) //nolint:errorlint // as fail left it
		}
	})
	r.Use(at[onRouter]...)
	api, chain := r.Group("/api", at[onGroup]...), slices.Concat(at[onRoute], gin.HandlersChain{h})
	api.GET("/hello", chain...)
	api.Match([]string{"GET", "HEAD"}, "/users/:id", chain...)
	api.POST("/login", chain...)
	r.GET("/other", h)
	return r
}
