package pace

import (
	"net/http"
	"time"
)

// KeepTighter drops the rate-limit headers that leave more, from ours or from an upstream's response.
func KeepTighter(ours http.Header, resp *http.Response) {
	theirs, now := resp.Header, time.Now()
	our, haveOurs := tightestQuota(ours, now)
	their, haveTheirs := tightestQuota(theirs, serverTime(theirs, now))
	if haveTheirs && (!haveOurs || their.tighter(our) || resp.StatusCode == http.StatusTooManyRequests) {
		dropQuota(ours)
	} else if haveOurs {
		dropQuota(theirs)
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
