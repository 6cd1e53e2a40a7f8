package fiberlimit

import (
	"net/http"
	"runtime"
	"runtime/debug"
	"unsafe"

	"github.com/gofiber/fiber/v3"
	"github.com/valyala/fasthttp"

	"github.com/weir/weir/adapters/internal/gate"
	"github.com/weir/weir/internal/request"
)

// next calls the handler, and sets the limit's headers again if that has reset the
// response, as Fiber's proxy and a 304 for a file do.
func next(g *config, c fiber.Ctx, v *gate.Verdict) error {
	fast := c.RequestCtx()
	err := c.Next()
	// After a timeout, the handler may still be writing to the response.
	if err == nil && fast.LastTimeoutErrorResponse() == nil && (g.HasLost(v) || fast.UserValue(wasReset{}) != nil) {
		fast.SetUserValue(wasReset{}, true) // for middleware further out, whose limit may be the tighter
		g.ShowAgain(unsafe.Pointer(&fast.Response.Header), v)
	}
	return err
}

type wasReset struct{}

// run calls the handler of a request whose end matters, or that keeps its decision.
// src is valid only if there is a ticket.
func run(g *config, c fiber.Ctx, src *source, v *gate.Verdict) (err error) {
	outer, t := c.Context(), v.Ticket
	ctx := g.Context(outer, v)
	c.SetContext(ctx)
	defer func() {
		if c.Context().Done() != outer.Done() { // it ends with the ticket
			c.SetContext(outer)
		}
	}()
	notes := ctx.Value(request.NotesKey)
	if notes != nil {
		c.Locals(request.NotesKey, notes) // for a handler that passes c as a context
	}
	work := gate.Work{
		Serve: func() (int, error) {
			err = next(g, c, v)
			if c.RequestCtx().Hijacked() && err == nil {
				if release := t.KeepSlots(); release != nil {
					atEnd(g, c, func(int) { release() }, release)
				}
				return http.StatusSwitchingProtocols, nil
			}
			if err != nil && notes == nil { // only slots are held, and they need not wait for the status
				return http.StatusInternalServerError, nil
			}
			return statusOf(c.RequestCtx(), err), err
		},
		Refuse: func(v *gate.Verdict) { _, err = refuse(g, c, v) },
		OnStatus: func(finish func(int)) {
			src.detach()
			atEnd(g, c, finish, t.Done)
		},
	}
	work.Run(t)
	return err
}

// statusOf returns 0 if the handler has left the response to others.
func statusOf(fast *fasthttp.RequestCtx, err error) int {
	switch res := &fast.Response; {
	case fast.LastTimeoutErrorResponse() != nil:
		return fast.LastTimeoutErrorResponse().StatusCode()
	case err != nil:
		return 0
	case res.IsBodyStream():
		return gate.Streaming
	case res.StatusCode() == http.StatusOK && len(res.Body()) == 0:
		return 0
	default:
		return res.StatusCode()
	}
}

// An ending is a value of the request. fasthttp closes those when it has sent the
// response to its end, or when the handler of a hijacked connection has returned.
type ending struct {
	gate    *config
	res     *fasthttp.Response
	finish  func(status int)
	cleanup runtime.Cleanup
}

// atEnd has finish called then. If fasthttp drops the request instead, as when an
// upgrade fails, dropped is called once it is collected.
func atEnd(g *config, c fiber.Ctx, finish func(status int), dropped func()) {
	e := &ending{gate: g, res: c.Response(), finish: finish}
	// It may wait for the store, which a cleanup must not.
	e.cleanup = runtime.AddCleanup(e, func(dropped func()) { go dropped() }, dropped)
	c.Locals(e, e)
}

func (e *ending) Close() error {
	defer func() {
		if p := recover(); p != nil { // no middleware is left to take it, and it would end the process
			e.gate.Logger().Error("weir: a Settle function panicked after the response was sent", "panic", p, "stack", string(debug.Stack()))
		}
	}()
	e.cleanup.Stop()
	e.finish(e.res.StatusCode())
	return nil
}
