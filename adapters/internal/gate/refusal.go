package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/weir/weir/core"
)

// A Verdict is a policy's answer to a request, or the error that it gave instead.
type Verdict struct {
	core.Admission
	Err error

	// Wait is set by Refuse: how long the client is told to wait, jitter included.
	Wait time.Duration

	pass   *pass
	repeat bool // middleware further out has charged the request, and this one has not
}

// End is for when the middleware returns. Until then, a rule that it has charged
// does not charge the request again.
func (v *Verdict) End() {
	v.pass.end()
	v.Admission.End()
}

// Tickets returns the verdict's ticket and those of the middleware further out.
func (v *Verdict) Tickets() []*core.Ticket { return v.pass.tickets }

// Header returns the one given to the outermost AdmitForeign that the request is in.
func (v *Verdict) Header() Header { return v.pass.header }

// A Problem is a refusal's status and RFC 9457 body. The bodies are constants,
// so they cannot give away a key or a hidden rule.
type Problem struct {
	Status int
	Detail string
	Body   []byte
}

// ProblemType is the media type of a Problem's Body.
const ProblemType = "application/problem+json"

var (
	tooMany     = newProblem(http.StatusTooManyRequests, "Too many requests. Try again later.")
	usedUp      = newProblem(http.StatusTooManyRequests, "The quota for this period is used up.").withReason(core.QuotaUsedUp)
	neverFits   = newProblem(http.StatusTooManyRequests, "The request is over the limit, and waiting will not help.")
	unavailable = newProblem(http.StatusServiceUnavailable, "The service cannot take the request now. Try again later.")
	broken      = newProblem(http.StatusInternalServerError, "The request could not be checked against its limits.")
)

func newProblem(status int, detail string) *Problem {
	const format = `{"type":"about:blank","title":%q,"status":%d,"detail":%q}` + "\n"
	return &Problem{status, detail, fmt.Appendf(nil, format, http.StatusText(status), status, detail)}
}

// withReason adds a member for clients to test, since a detail is only for people.
func (p *Problem) withReason(r core.Reason) *Problem {
	p.Body = fmt.Appendf(bytes.TrimSuffix(p.Body, []byte("}\n")), `,"reason":%q}`+"\n", r)
	return p
}

// MarshalJSON returns the body, for a framework that renders errors itself.
func (p *Problem) MarshalJSON() ([]byte, error) { return p.Body, nil }

// String returns the detail, for a framework that logs errors.
func (p *Problem) String() string { return p.Detail }

func (v *Verdict) problem() *Problem {
	switch err := v.Err; {
	case err == nil && v.Decision.Reason == core.NeverFits:
		return neverFits
	case err == nil && v.Decision.Reason == core.QuotaUsedUp:
		return usedUp
	case err == nil && v.Decision.Reason != core.BreakerOpen && v.Decision.Reason != core.Overloaded:
		return tooMany
	case err == nil, errors.Is(err, core.ErrUnavailable), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return unavailable
	}
	return broken
}

// Refuse sets the headers of a request that will not run, in place of any that
// earlier code has set. With typed, it also sets the Content-Type of the
// problem's body.
func (s *Settings) Refuse(h Header, v *Verdict, typed bool) *Problem {
	if v.Err != nil {
		v.Decision, v.Shown, v.Standings = core.Decision{}, core.Standing{}, nil
	}
	if !isEmpty(h) {
		forget(h, stale)
		forget(h, caching)
		if v.Err == nil {
			forget(h, standingHeaders)
		}
		if v.Err == nil && (v.Shown.Rule == "" || !s.ietf) { // they would list no limit that has refused
			forget(h, ietfHeaders)
		}
	}
	block := new(struct {
		values [6]string
		digits [32]byte
	})
	digits := block.digits[:]
	if v.Shown.Rule != "" && !s.noHeaders {
		digits = setStanding(h, (*[3]string)(block.values[:]), digits, &v.Shown)
	}
	if s.listsAll() {
		s.showAll(h, v)
	}
	if v.Wait = v.Decision.RetryAfter; v.Wait > 0 {
		if s.jitter > 0 {
			v.Wait += min(rand.N(s.jitter), math.MaxInt64-v.Wait)
		}
		text, _ := cutNumber(digits, uint64(seconds(v.Wait)))
		put(h, retryAfterHeader, text, block.values[3:])
	}
	if typed {
		put(h, typeHeader, ProblemType, block.values[4:])
	}
	put(h, cacheHeader, noStore, block.values[5:])
	return v.problem()
}

// Reclaim sets the headers for the problem body after a refusal handler has
// written nothing.
func Reclaim(h Header) {
	h.Set(typeHeader, ProblemType)
	NoStore(h)
}

// stale lists what earlier code may have said of a response that will not be sent.
// Content-Encoding stays, since it may belong to compressing middleware.
var stale = []string{typeHeader, "Content-Length", "Content-Disposition"}

// caching lists what would have a cache keep a response. A CDN obeys its own
// header before Cache-Control.
var caching = []string{
	cacheHeader, // of which Fiber's Set would replace only the first
	"Expires", "Etag", "Last-Modified",
	"Cdn-Cache-Control", "Cloudflare-Cdn-Cache-Control", "Surrogate-Control", "Edge-Control", "X-Accel-Expires",
}

const noStore = "no-store"

// NoStore keeps caches from serving one client's refusal to others. Refuse has
// done that; this is for after the application's code has had the headers.
func NoStore(h Header) {
	forget(h, caching)
	h.Set(cacheHeader, noStore)
}
