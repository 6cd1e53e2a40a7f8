package adapters_test

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v5"

	"github.com/weir/weir/adapters/echo5limit"
	"github.com/weir/weir/core"
)

func buildEcho5(a app) http.Handler {
	opts := pick(a.options, echo5limit.WithIETFDraft11(), echo5limit.WithoutHeaders(), echo5limit.WithDecision(), echo5limit.WithJitter(a.jitter),
		echo5limit.WithRefusalHandler(func(c *echo.Context, status int, d core.Decision) error {
			a.onRefusal(c.Response(), status, d)
			return nil
		}))
	at := middleware(a, echo5limit.New, opts)
	h := func(c *echo.Context) (err error) {
		a.handler(&exchange{
			w: c.Response(), r: c.Request(), ctx: c.Request().Context(),
			forward: func(path string) { c.Echo().ServeHTTP(c.Response(), withPath(c.Request(), path)) },
			fail:    func(status int) { err = statusError(status) },
			check: func(p *core.Policy, call core.Call) (t *core.Ticket, ok bool) {
				t, err = echo5limit.Check(c, p, call, opts...)
				return t, err == nil
			},
			usage:    func(p *core.Policy) ([]core.Standing, error) { return echo5limit.Usage(c, p, core.Call{}) },
			decision: func() (core.Decision, bool) { return echo5limit.Decision(c) },
		})
		return err
	}
	config := echo.RouterConfig{AllowOverwritingRoute: true}
	routesHEAD := setIfPresent(&config, "AutoHandleHEAD", true)
	e := echo.NewWithConfig(echo.Config{Router: echo.NewRouter(config)})
	e.Use(func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c *echo.Context) error {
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
	api.GET("/users/:id", h, at[onRoute]...)
	if !routesHEAD {
		api.HEAD("/users/:id", h, at[onRoute]...)
	}
	api.POST("/login", h, at[onRoute]...)
	e.GET("/other", h)
	return e
}
