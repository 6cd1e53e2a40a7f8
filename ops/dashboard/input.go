package dashboard

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

const maxBodyBytes = 64 << 10

// An input is the body of a POST.
type input struct {
	Rule     string   `json:"rule"`
	Key      string   `json:"key"`
	Handle   string   `json:"handle"`
	Plan     string   `json:"plan"`
	AllKeys  bool     `json:"all_keys"`
	ID       string   `json:"id"`
	Amount   *int     `json:"amount"`
	Limits   []string `json:"limits"`
	For      string   `json:"for"`
	Confirm  bool     `json:"confirm"`
	Preview  bool     `json:"preview"`
	Revision string   `json:"revision"`
}

// readInput's errors quote nothing of the body, any part of which may be a key.
func readInput(body io.Reader, fields []string) (in input, err error) {
	data, err := io.ReadAll(io.LimitReader(body, maxBodyBytes+1))
	if err != nil {
		return in, fmt.Errorf("reading the body: %w", err)
	}
	if len(data) > maxBodyBytes {
		return in, fail(http.StatusRequestEntityTooLarge, "the body must be at most %d bytes", maxBodyBytes)
	}
	var given map[string]json.RawMessage
	if json.Unmarshal(data, &given) != nil {
		return in, errors.New(`the body must be one JSON object, such as {"rule":"login","key":"203.0.113.7"}`)
	}
	for name := range given {
		if !slices.Contains(fields, name) {
			return in, fmt.Errorf("the body has a field that this call does not take; it takes %s", strings.Join(fields, ", "))
		}
	}
	err = json.Unmarshal(data, &in)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf(`%q has the wrong type; "limits" is a list of strings, "amount" is a whole number, "all_keys", "confirm" and "preview" are true or false, and the rest are strings`, wrong.Field)
	}
	return in, err
}
