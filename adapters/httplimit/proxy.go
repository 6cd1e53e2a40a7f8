package httplimit

import (
	"net/http"
	"time"
)

// KeepTighter returns a ModifyResponse for an httputil.ReverseProxy that answers
// w. The proxy would add the upstream's rate-limit headers to those that middleware
// has set in w. With it, the client gets only the ones that leave less.
func KeepTighter(w http.ResponseWriter) func(*http.Response) error {
	return func(resp *http.Response) error {
		ours, theirs, now := w.Header(), resp.Header, time.Now()
		our, haveOurs := tightestQuota(ours, now)
		their, haveTheirs := tightestQuota(theirs, serverTime(theirs, now))
		if haveTheirs && (!haveOurs || their.tighter(our) || resp.StatusCode == http.StatusTooManyRequests) {
			dropQuota(ours)
		} else if haveOurs {
			dropQuota(theirs)
		}
		return nil
	}
}

func dropQuota(h http.Header) {
	h.Del("Ratelimit")
	h.Del("Ratelimit-Policy")
	for _, prefix := range quotaPrefixes {
		for _, name := range [...]string{"Limit", "Remaining", "Reset", "Used", "Resource"} {
			h.Del(prefix + name)
		}
	}
}
