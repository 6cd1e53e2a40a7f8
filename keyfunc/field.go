package keyfunc

import (
	"net/http"

	"github.com/weir/weir/internal/ready"
	"github.com/weir/weir/internal/request"
)

// Header keys a request by the first value of a header, the one that Header.Get
// returns. A client can send a new value each time, so put the rule after the
// middleware that checks the value, or beside a rule keyed by address.
//
// A forwarding header is a wiring mistake here: use [XForwardedFor], [XRealIP]
// or [Forwarded], which believe only your proxies.
func Header(name string) Func {
	if !request.IsToken(name) {
		return brokenf(`keyfunc.Header: %q is not a header name; pass one like "X-API-Key"`, name)
	}
	name = http.CanonicalHeaderKey(name)
	if safe, ok := addressHeaders[name]; ok {
		return brokenf("keyfunc.Header: any client can send %s, and so pick its own key; use keyfunc.%s with your proxies' addresses", name, safe)
	}
	return described(ready.Description{Kind: ready.Text}, func(r Request) string {
		if values := r.HTTP().Header[name]; len(values) > 0 {
			return values[0]
		}
		return ""
	})
}

var addressHeaders = map[string]string{"X-Forwarded-For": "XForwardedFor", "X-Real-Ip": "XRealIP", "Forwarded": "Forwarded"}

// Param keys a request by the decoded value of a path parameter.
func Param(name string) Func {
	if name == "" {
		return brokenf(`keyfunc.Param: the name is empty; pass the parameter's, like "id" for /users/{id}`)
	}
	return described(ready.Description{Kind: ready.Text}, func(r Request) string { return r.Param(name) })
}

// Given takes the key from the caller of Allow, Acquire or an adapter's Check.
func Given() Func { return described(ready.Description{Kind: ready.Given}, given) }

func given(r Request) string {
	s := r.state()
	s.GivenRead = true
	return s.Given
}
