package httplimit

import (
	"net/http"

	"github.com/weir/weir/adapters/internal/pace"
)

// KeepTighter returns a ModifyResponse for an httputil.ReverseProxy that answers
// w. The proxy would add the upstream's rate-limit headers to those that middleware
// has set in w. With it, the client gets only the ones that leave less.
func KeepTighter(w http.ResponseWriter) func(*http.Response) error {
	return func(resp *http.Response) error {
		pace.KeepTighter(w.Header(), resp)
		return nil
	}
}
