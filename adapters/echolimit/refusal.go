package echolimit

import (
	"reflect"

	"github.com/labstack/echo/v4"

	"github.com/weir/weir/adapters/internal/gate"
)

var defaultErrorHandler = reflect.ValueOf(new(echo.Echo).DefaultHTTPErrorHandler).Pointer()

// refuse returns a nil error only if a refusal handler has answered.
func refuse(g *config, c echo.Context, v *gate.Verdict) (*gate.Problem, error) {
	// An application's own error handler picks its own format, and may well count
	// on the message being a string.
	asProblem := reflect.ValueOf(c.Echo().HTTPErrorHandler).Pointer() == defaultErrorHandler
	res := c.Response()
	problem := g.Refuse(res.Header(), v, asProblem && g.OnRefusal == nil)
	if !asProblem || g.OnRefusal != nil { // the application's code writes the response
		res.Before(func() { gate.NoStore(res.Header()) })
	}
	if g.OnRefusal != nil {
		res.Status = problem.Status // for a body that comes without one
		watch := gate.Watch{Refusal: problem.Status}
		defer watch.Replace(&res.Writer)()
		if err := g.OnRefusal(c, problem.Status, v.Decision); err != nil || watch.Status != 0 || res.Committed {
			return problem, err
		}
		if asProblem {
			gate.Reclaim(res.Header())
		}
	}
	if asProblem {
		return problem, &echo.HTTPError{Code: problem.Status, Message: problem, Internal: v.Err}
	}
	return problem, plainError(problem, v.Err)
}

func plainError(problem *gate.Problem, cause error) error {
	return echo.NewHTTPError(problem.Status, problem.Detail).SetInternal(cause)
}
