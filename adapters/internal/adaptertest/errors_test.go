package adaptertest

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/labstack/echo/v4"
	echo5 "github.com/labstack/echo/v5"

	"github.com/weir/weir/adapters/echo5limit"
	"github.com/weir/weir/adapters/echolimit"
	"github.com/weir/weir/adapters/ginlimit"
	"github.com/weir/weir/core"
)

// An errorApp has a handler that fails with errDenied, and outer middleware that
// cancels its context on the way out, as timeout middleware does.
type errorApp struct {
	policy *core.Policy
	outer  func(ctx context.Context, err error) // sees what comes out of the limiter
	render func(w http.ResponseWriter, err error)
}

var errDenied = errors.New("denied")

var errorApps = map[string]func(errorApp) http.Handler{
	"echo": func(a errorApp) http.Handler {
		e := echo.New()
		e.HTTPErrorHandler = func(err error, c echo.Context) { a.render(c.Response(), err) }
		e.Use(func(next echo.HandlerFunc) echo.HandlerFunc {
			return func(c echo.Context) error {
				ctx, cancel := context.WithCancel(c.Request().Context())
				defer cancel()
				c.SetRequest(c.Request().WithContext(ctx))
				err := next(c)
				a.outer(c.Request().Context(), err)
				return err
			}
		}, echolimit.New(a.policy))
		e.GET("/", func(echo.Context) error { return errDenied })
		return e
	},
	"echo5": func(a errorApp) http.Handler {
		e := echo5.New()
		e.HTTPErrorHandler = func(c *echo5.Context, err error) { a.render(c.Response(), err) }
		e.Use(func(next echo5.HandlerFunc) echo5.HandlerFunc {
			return func(c *echo5.Context) error {
				ctx, cancel := context.WithCancel(c.Request().Context())
				defer cancel()
				c.SetRequest(c.Request().WithContext(ctx))
				err := next(c)
				a.outer(c.Request().Context(), err)
				return err
			}
		}, echo5limit.New(a.policy))
		e.GET("/", func(*echo5.Context) error { return errDenied })
		return e
	},
	"gin": func(a errorApp) http.Handler {
		r := gin.New()
		r.GET("/", func(c *gin.Context) {
			ctx, cancel := context.WithCancel(c.Request.Context())
			c.Request = c.Request.WithContext(ctx)
			c.Next()
			if err := c.Errors.Last(); err != nil {
				a.outer(c.Request.Context(), err)
				cancel()
				a.render(c.Writer, err)
			}
			cancel()
		}, ginlimit.New(a.policy), func(c *gin.Context) { _ = c.Error(errDenied) })
		return r
	},
}

func eachErrorApp(t *testing.T, run func(s *scene, build func(errorApp) http.Handler)) {
	for name, build := range errorApps {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { run(&scene{T: t, limiter: core.New(quiet)}, build) })
		})
	}
}

func TestAnErrorPassesOutwardAndIsRenderedOnce(t *testing.T) {
	eachErrorApp(t, func(s *scene, build func(errorApp) http.Handler) {
		var events []any
		s.server = build(errorApp{
			policy: s.limiter.Policy(breaker(time.Minute), settling(5, func(o core.Outcome) int { events = append(events, o.Status); return 1 })),
			outer:  func(ctx context.Context, err error) { events = append(events, errors.Is(err, errDenied), ctx.Err()) },
			render: func(w http.ResponseWriter, _ error) {
				events = append(events, "render")
				w.WriteHeader(http.StatusBadGateway)
			},
		})
		s.send("GET /").is(502)
		s.equal("events", events, []any{true, nil, "render", 502})
	})
}

func TestAnErrorThatIsNeverRenderedKeepsItsChargeAndFreesItsSlot(t *testing.T) {
	eachErrorApp(t, func(s *scene, build func(errorApp) http.Handler) {
		s.server = build(errorApp{
			policy: s.limiter.Policy(settling(5, core.OnlyStatuses(401)), core.Global("slots", core.Concurrent(1))),
			outer:  func(context.Context, error) {},
			render: func(http.ResponseWriter, error) {},
		})
		s.send("GET /").is(200, remainingHeader, "4")
		time.Sleep(time.Second)
		synctest.Wait()
		s.send("GET /").is(200, remainingHeader, "3")
	})
}

func TestEchoRefusalsReachTheApplicationsErrorHandler(t *testing.T) {
	for _, name := range []string{"echo", "echo5"} {
		var code int
		s := &scene{T: t, server: errorApps[name](errorApp{
			policy: core.New().Policy(byIP(core.PerMinute(0))),
			outer:  func(context.Context, error) {},
			render: func(w http.ResponseWriter, err error) {
				if e, ok := errors.AsType[*echo.HTTPError](err); ok && e.Message.(string) != "" {
					code = e.Code
				} else if e, ok := errors.AsType[*echo5.HTTPError](err); ok {
					code = e.Code
				}
				cacheable(w.Header())
				w.WriteHeader(http.StatusTeapot)
			},
		})}
		s.send("GET /").is(418, limitHeader, "0", "Content-Type", "").isUncached()
		s.equal(name, code, 429)
	}
}
