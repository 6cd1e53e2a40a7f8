package fiberlimit

import (
	"io"
	"reflect"
	"sync/atomic"

	"github.com/gofiber/fiber/v3"

	"github.com/weir/weir/adapters/internal/gate"
)

var defaultErrorHandler = reflect.ValueOf(fiber.DefaultErrorHandler).Pointer()

// refuse returns a nil error only if a refusal handler has answered.
func refuse(g *config, c fiber.Ctx, v *gate.Verdict) (*gate.Problem, error) {
	h, res := headerOf(c), c.Response()
	problem := g.Refuse(h, v, false)
	res.ResetBody()
	res.SetStatusCode(problem.Status)
	var err error
	if g.OnRefusal != nil {
		err = g.OnRefusal(refused{c}, problem.Status, v.Decision)
		gate.NoStore(h)
		if err == nil && (res.StatusCode() != problem.Status || res.IsBodyStream() || len(res.Body()) > 0) {
			return problem, nil
		}
	}
	e := newRefusal(c, problem, v.Err)
	if err == nil {
		err = e
	}
	return problem, err
}

// refused is a refusal handler's context, from which the protected handler cannot be reached.
type refused struct{ fiber.Ctx }

func (refused) Next() error { return nil }

// A refusalError is on its way to the error handler. Fiber has no hook for after
// that, and its default handler calls every body plain text. But fasthttp closes
// a response's stream when a body takes its place, so the error is also that stream.
type refusalError struct {
	plain  fiber.Error
	cause  error
	header header

	body      []byte // nil: the application's own error handler picks the format
	mediaType string
	taken     atomic.Bool // Error has returned the body
}

func newRefusal(c fiber.Ctx, problem *gate.Problem, cause error) *refusalError {
	e := &refusalError{plain: fiber.Error{Code: problem.Status, Message: problem.Detail}, cause: cause, header: headerOf(c)}
	if reflect.ValueOf(c.App().Config().ErrorHandler).Pointer() == defaultErrorHandler {
		e.body, e.mediaType = problem.Body, gate.ProblemType
	}
	c.Response().SetBodyStream((*placeholder)(e), 0)
	return e
}

// answered returns an error that the default error handler renders as the response that c has.
func answered(c fiber.Ctx, problem *gate.Problem) error {
	res := c.Response()
	written := gate.Problem{Status: res.StatusCode(), Detail: problem.Detail, Body: append([]byte{}, res.Body()...)}
	mediaType := string(res.Header.ContentType())
	e := newRefusal(c, &written, nil)
	e.mediaType = mediaType
	return e
}

func (e *refusalError) Error() string {
	if e.body == nil {
		return e.plain.Message
	}
	e.taken.Store(true)
	return string(e.body)
}

func (e *refusalError) Unwrap() []error {
	if e.cause == nil {
		return []error{&e.plain}
	}
	return []error{&e.plain, e.cause}
}

type placeholder refusalError

func (*placeholder) Read([]byte) (int, error) { return 0, io.EOF }

func (p *placeholder) Close() error {
	gate.NoStore(p.header)
	if p.taken.Load() && string(p.header.ContentType()) == fiber.MIMETextPlainCharsetUTF8 {
		p.header.SetContentType(p.mediaType)
	}
	return nil
}
