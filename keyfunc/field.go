package keyfunc

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/weir/weir/internal/ready"
	"github.com/weir/weir/internal/request"
)

// Header keys a request by the first value of a header, the one that Header.Get
// returns. A client can send a new value each time, so put the rule after the
// middleware that checks the value, or beside a rule keyed by address.
//
// A header in which proxies pass on the client's address is a wiring mistake here:
// use [XForwardedFor] or [AddressHeader], which believe only your proxies.
func Header(name string) Func {
	if !request.IsToken(name) {
		return brokenf(`keyfunc.Header: %q is not a header name; pass one like "X-API-Key"`, name)
	}
	name = http.CanonicalHeaderKey(name)
	if name == "Host" {
		return brokenf("keyfunc.Header: net/http takes Host out of the headers; use keyfunc.Host for outbound calls, and for tenants check the host in middleware and use keyfunc.Value")
	}
	if safe := saferFunc(name); safe != "" {
		return brokenf("keyfunc.Header: any client can send %s, and so pick its own key; use keyfunc.%s with your proxies' addresses", name, safe)
	}
	return described(ready.Description{Kind: ready.Text}, func(r Request) string { return r.state().FirstHeader(name) })
}

// addressHeader knows the endings of the names under which proxies and CDNs pass
// on an address, since each has a name of its own.
var addressHeader = regexp.MustCompile(`(?i)((^|[-_]|client|real|remote|socket|source|user)ip(v[46]|[-_]?addr(ess)?)?` +
	`|forwarded([-_]?for)?|(client|external|remote|viewer)[-_]?addr(ess)?)$`)

// saferFunc names the key function for a header that holds the client's address.
func saferFunc(header string) string {
	switch {
	case header == xForwardedFor:
		return "XForwardedFor"
	case header == xRealIP:
		return "XRealIP"
	case header == forwarded:
		return "Forwarded"
	case addressHeader.MatchString(header):
		return "AddressHeader"
	}
	return ""
}

// Param keys a request by the decoded value of a path parameter.
func Param(name string) Func {
	if name == "" {
		return brokenf(`keyfunc.Param: the name is empty; pass the parameter's, like "id" for /users/{id}`)
	}
	if strings.ContainsAny(name, "{}/") || name[0] == ':' || name[0] == '*' && name != "*" || strings.HasSuffix(name, "...") {
		return brokenf(`keyfunc.Param: %q is a piece of a pattern; pass the name alone, like "id" for /users/{id}`, name)
	}
	return described(ready.Description{Kind: ready.Text}, func(r Request) string {
		value := r.Param(name)
		// Without a router, no route or a subtree means that the real one is further in.
		if s := r.state(); value == "" && s.Router == nil && !s.Outbound && (r.Route() == "" || strings.HasSuffix(r.Route(), "/")) {
			s.Mistake = hiddenParam
		}
		return value
	})
}

// Given takes the key from the caller of Allow, Acquire or an adapter's Check.
func Given() Func { return described(ready.Description{Kind: ready.Given}, given) }

func given(r Request) string {
	s := r.state()
	s.GivenRead = true
	return s.Given
}
