package adapters_test

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/weir/weir/adapters/echolimit"
	"github.com/weir/weir/core"
)

func buildEcho(a app) http.Handler {
	opts := pick(a.options, echolimit.WithIETFDraft11(), echolimit.WithoutHeaders(), echolimit.WithDecision(), echolimit.WithJitter(a.jitter),
		echolimit.WithRefusalHandler(func(c echo.Context, status int, d core.Decision) error {
			a.onRefusal(c.Response(), status, d)
			return nil
		}))
	at := middleware(a, echolimit.New, opts)
	h := func(c echo.Context) (err error) {
		a.handler(&exchange{
			w: c.Response(), r: c.Request(), ctx: c.Request().Context(),
			forward: func(path string) { c.Echo().ServeHTTP(c.Response(), withPath(c.Request(), path)) },
			fail:    func(status int) { err = statusError(status) },
			check: func(p *core.Policy, call core.Call) (t *core.Ticket, ok bool) {
				t, err = echolimit.Check(c, p, call, opts...)
				return t, err == nil
			},
			usage:    func(p *core.Policy) ([]core.Standing, error) { return echolimit.Usage(c, p, core.Call{}) },
			decision: func() (core.Decision, bool) { return echolimit.Decision(c) },
		})
		return err
	}
	e := echo.New()
	e.Use(func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if user := c.Request().Header.Get("X-User"); user != "" {
				c.Set(userKey, user)
			}
			err := next(c)
			if status, ok := errors.AsType[statusError](err); ok {
				return echo.NewHTTPError(int(status), "")
			}
			return err
		}
	})
	e.Use(at[onRouter]...)
	api := e.Group("/api", at[onGroup]...)
	api.GET("/hello", h, at[onRoute]...)
	api.Match([]string{"GET", "HEAD"}, "/users/:id", h, at[onRoute]...)
	api.POST("/login", h, at[onRoute]...)
	e.GET("/other", h)
	return e
}
