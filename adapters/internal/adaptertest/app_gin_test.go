package adaptertest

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

func buildGin(a App) http.Handler {
	opts := Pick(a.Options, ginlimit.WithHeaderFunc, ginlimit.WithIETFDraft11(), ginlimit.WithoutHeaders(), ginlimit.WithDecision(), ginlimit.WithJitter(a.Jitter),
		ginlimit.WithRefusalHandler(func(c *gin.Context, status int, d core.Decision) {
			a.OnRefusal(c.Writer, status, d)
			c.Next() // a mistake, which must not run the handler
		}))
	at := Middleware(a, ginlimit.New, opts)
	r := gin.New()
	h := func(c *gin.Context) {
		a.Handler(&Exchange{
			W: c.Writer, R: c.Request, Ctx: c,
			Forward:  func(path string) { c.Request.URL.Path = path; r.HandleContext(c) },
			Fail:     func(status int) { _ = c.Error(statusError(status)) },
			Check:    func(p *core.Policy, call core.Call) (*core.Ticket, bool) { return ginlimit.Check(c, p, call, opts...) },
			Usage:    func(p *core.Policy) ([]core.Standing, error) { return ginlimit.Usage(c, p, core.Call{}) },
			Decision: func() (core.Decision, bool) { return ginlimit.Decision(c) },
		})
	}
	r.Use(func(c *gin.Context) {
		if user := c.GetHeader("X-User"); user != "" {
			c.Set(UserKey, user)
		}
		if c.Next(); len(c.Errors) > 0 && !c.Writer.Written() {
			c.Status(int(c.Errors.Last().Err.(statusError))) //nolint:errorlint // as fail left it
		}
	})
	r.Use(at[OnRouter]...)
	api, chain := r.Group("/api", at[OnGroup]...), slices.Concat(at[OnRoute], gin.HandlersChain{h})
	api.GET("/hello", chain...)
	api.Match([]string{"GET", "HEAD"}, "/users/:id", chain...)
	api.POST("/login", chain...)
	r.GET("/other", h)
	return r
}
