package adaptertest

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/weir/weir/adapters/echolimit"
	"github.com/weir/weir/core"
)

func buildEcho(a App) http.Handler {
	opts := Pick(a.Options, echolimit.WithHeaderFunc, echolimit.WithIETFDraft11(), echolimit.WithoutHeaders(), echolimit.WithDecision(), echolimit.WithJitter(a.Jitter),
		echolimit.WithRefusalHandler(func(c echo.Context, status int, d core.Decision) error {
			a.OnRefusal(c.Response(), status, d)
			return nil
		}))
	at := Middleware(a, echolimit.New, opts)
	h := func(c echo.Context) (err error) {
		a.Handler(&Exchange{
			W: c.Response(), R: c.Request(), Ctx: c.Request().Context(),
			Forward: func(path string) { c.Echo().ServeHTTP(c.Response(), withPath(c.Request(), path)) },
			Fail:    func(status int) { err = statusError(status) },
			Check: func(p *core.Policy, call core.Call) (t *core.Ticket, ok bool) {
				t, err = echolimit.Check(c, p, call, opts...)
				return t, err == nil
			},
			Usage:    func(p *core.Policy) ([]core.Standing, error) { return echolimit.Usage(c, p, core.Call{}) },
			Decision: func() (core.Decision, bool) { return echolimit.Decision(c) },
		})
		return err
	}
	e := echo.New()
	e.Use(func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if user := c.Request().Header.Get("X-User"); user != "" {
				c.Set(UserKey, user)
			}
			err := next(c)
			if status, ok := errors.AsType[statusError](err); ok {
				return echo.NewHTTPError(int(status), "")
			}
			return err
		}
	})
	e.Use(at[OnRouter]...)
	api := e.Group("/api", at[OnGroup]...)
	api.GET("/hello", h, at[OnRoute]...)
	api.Match([]string{"GET", "HEAD"}, "/users/:id", h, at[OnRoute]...)
	api.POST("/login", h, at[OnRoute]...)
	e.GET("/other", h)
	return e
}
