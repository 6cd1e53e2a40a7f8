package dashboard

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/weir/weir/core"
)

// A call is one endpoint of the API.
type call struct {
	method string
	serve  func(*dashboard, http.ResponseWriter, *http.Request)
}

var calls = map[string]call{
	"status":    get((*dashboard).status),
	"overrides": get((*dashboard).listOverrides),
	"lookup":    post((*dashboard).lookup, "rule", "key", "handle", "plan"),
	"reset":     post((*dashboard).reset, "rule", "key", "handle"),
	"credit":    post((*dashboard).credit, "rule", "key", "handle", "amount", "id"),
	"block":     post((*dashboard).block, "rule", "key", "handle", "plan", "all_keys", "for", "confirm", "preview"),
	"override":  post((*dashboard).override, "rule", "key", "handle", "plan", "all_keys", "limits", "for", "confirm", "preview"),
	"clear":     post((*dashboard).clear, "rule", "key", "handle", "plan", "all_keys", "id", "revision"),
}

func get[T any](answer func(*dashboard, *http.Request) (T, error)) call {
	return call{http.MethodGet, func(d *dashboard, w http.ResponseWriter, r *http.Request) {
		if body, err := answer(d, r); err != nil {
			writeError(w, err)
		} else {
			writeJSON(w, http.StatusOK, body)
		}
	}}
}

// post makes a call whose body may have the given fields.
func post[T any](answer func(*dashboard, *http.Request, input) (T, error), fields ...string) call {
	c := get(func(d *dashboard, r *http.Request) (none T, _ error) {
		in, err := readInput(r.Body, fields)
		if err != nil {
			return none, err
		}
		return answer(d, r, in)
	})
	c.method = http.MethodPost
	return c
}

func (d *dashboard) serveCall(w http.ResponseWriter, r *http.Request, name string) {
	c, ok := calls[name]
	switch {
	case !ok:
		names := strings.Join(slices.Sorted(maps.Keys(calls)), ", api/")
		writeError(w, fail(http.StatusNotFound, "no such call; the calls are api/%s", names))
	case r.Method == c.method || reads(r) && c.method == http.MethodGet:
		c.serve(d, w, r)
	default:
		w.Header().Set("Allow", c.method)
		writeError(w, fail(http.StatusMethodNotAllowed, "api/%s takes %s", name, c.method))
	}
}

// A statusError is an error that is not answered with 400.
type statusError struct {
	error
	status int
}

func fail(status int, format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), status}
}

func writeError(w http.ResponseWriter, err error) {
	status, body := http.StatusBadRequest, map[string]string{"error": strings.TrimPrefix(err.Error(), "weir: ")}
	if known, ok := errors.AsType[statusError](err); ok {
		status = known.status
	} else if outage, ok := errors.AsType[outageError](err); ok {
		status, body["outcome"], body["cause"] = http.StatusServiceUnavailable, outage.outcome, outage.cause.Error()
	} else if errors.Is(err, core.ErrUnavailable) {
		status, body["error"], body["cause"] = http.StatusServiceUnavailable, "the store is unavailable", err.Error()
	}
	writeJSON(w, status, body)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
