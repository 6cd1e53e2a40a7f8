package echo5limit

import (
	"reflect"
	"sync"

	"github.com/labstack/echo/v5"

	"github.com/weir/weir/adapters/internal/gate"
)

var defaultErrorHandler = sync.OnceValue(func() uintptr { return reflect.ValueOf(echo.New().HTTPErrorHandler).Pointer() })

// refuse returns a nil error only if a refusal handler has answered.
func refuse(g *config, c *echo.Context, v *gate.Verdict) (*gate.Problem, error) {
	// An application's own error handler picks its own format.
	asProblem := c.Echo() != nil && reflect.ValueOf(c.Echo().HTTPErrorHandler).Pointer() == defaultErrorHandler()
	problem := g.Refuse(c.Response().Header(), v, asProblem && g.OnRefusal == nil)
	if !asProblem || g.OnRefusal != nil { // the application's code writes the response
		if res, err := echo.UnwrapResponse(c.Response()); err == nil {
			res.Status = problem.Status // for a body that comes without one
			res.Before(func() { gate.NoStore(res.Header()) })
		}
	}
	if g.OnRefusal != nil {
		watch := gate.Watch{Refusal: problem.Status}
		defer watchResponse(c, &watch)()
		if err := g.OnRefusal(c, problem.Status, v.Decision); err != nil || watch.Status != 0 {
			return problem, err
		}
		if asProblem {
			gate.Reclaim(c.Response().Header())
		}
	}
	if asProblem {
		return problem, &problemError{problem, v.Err}
	}
	return problem, plainError(problem, v.Err)
}

func plainError(problem *gate.Problem, cause error) error {
	return echo.NewHTTPError(problem.Status, problem.Detail).Wrap(cause)
}

// A problemError has a MarshalJSON, which the default error handler sends as it is.
type problemError struct {
	*gate.Problem
	cause error
}

func (e *problemError) StatusCode() int { return e.Status }
func (e *problemError) Error() string   { return e.Unwrap().Error() }
func (e *problemError) Unwrap() error   { return plainError(e.Problem, e.cause) }
