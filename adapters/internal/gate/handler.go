package gate

import (
	"net/http"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
)

// RefusalHandler answers a refusal for the adapters that use net/http's types.
type RefusalHandler = func(w http.ResponseWriter, r *http.Request, status int, d core.Decision)

// HTTP is the Gate of those adapters.
type HTTP = Gate[RefusalHandler]

// A Handler is the middleware of those adapters, around Next.
type Handler struct {
	Next   http.Handler
	gate   *HTTP
	router keyfunc.Router
}

// NewHandler returns g around next. router may be nil.
func NewHandler(g *HTTP, router keyfunc.Router, next http.Handler) *Handler {
	if next == nil {
		panic("weir: the handler to limit is nil; pass your router, or http.DefaultServeMux")
	}
	return &Handler{next, g, router}
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var v Verdict
	defer v.End()
	switch {
	case h.gate.Admit(w.Header(), r, h.router, &v):
		h.Next.ServeHTTP(w, r)
	case v.Decision.Allowed:
		h.run(w, r, &v)
	default:
		refuse(h.gate, w, r, &v)
	}
}

func (h *Handler) run(w http.ResponseWriter, r *http.Request, v *Verdict) {
	inner := r
	if h.gate.keepDecision || v.Ticket.Context().Value(request.NotesKey) != nil { // slots alone need no copy
		inner = h.gate.Enter(r, v)
		defer copyBack(r, inner)
	}
	if v.Ticket == nil {
		h.Next.ServeHTTP(w, inner)
		return
	}
	work := Work{
		Serve: func() (int, error) {
			watch := Watch{Tickets: v.Tickets()}
			h.Next.ServeHTTP(watch.Wrap(w), inner)
			return watch.Status, nil
		},
		Refuse: func(v *Verdict) { refuse(h.gate, w, r, v) },
	}
	work.Run(v.Ticket)
}

// CheckHTTP is Check that also writes the refusal.
func CheckHTTP(g *HTTP, w http.ResponseWriter, r *http.Request, router keyfunc.Router, call core.Call) (*core.Ticket, bool) {
	v := g.Check(w.Header(), r, router, call)
	if !v.Decision.Allowed {
		refuse(g, w, r, &v)
	}
	return v.Ticket, v.Decision.Allowed
}

func refuse(g *HTTP, w http.ResponseWriter, r *http.Request, v *Verdict) {
	problem := g.Refuse(w.Header(), v, g.OnRefusal == nil)
	if g.OnRefusal != nil {
		watch := Watch{Refusal: problem.Status}
		if g.OnRefusal(watch.Wrap(w), r, problem.Status, v.Decision); watch.Status != 0 {
			return
		}
		Reclaim(w.Header())
	}
	w.WriteHeader(problem.Status)
	w.Write(problem.Body)
}
