package keyfunc

import (
	"fmt"
	"reflect"
	"strconv"

	"github.com/weir/weir/internal/ready"
)

// User keys a request by the value that authentication left under key; see
// [Request.Value]. The rule must come after that middleware. User reads, in this
// order of preference:
//
//   - a string or a number, of any named type;
//   - JWT claims, as a map[string]any with "sub" or as a value with the method
//     GetSubject() (string, error);
//   - a [fmt.Stringer], such as a UUID;
//   - a token with such claims in its field Claims, as golang-jwt's has;
//   - a pointer to any of these.
//
// It verifies nothing. For anything else the key is empty: use [Value].
func User(key any) Func {
	if err := checkValueKey("User", key); err != nil {
		return broken(err)
	}
	return described(ready.Description{Kind: ready.Text}, func(r Request) string {
		v := r.Value(key)
		if id, ok := v.(string); ok || v == nil {
			return id
		}
		id, ok := readUser(v)
		if !ok {
			r.state().Mistake = unreadableUser
		}
		return id
	})
}

// maxUserDepth is enough for pointer, token, claims and subject, and ends a cycle.
const maxUserDepth = 8

var claimsMap = reflect.TypeFor[map[string]any]()

func readUser(v any) (id string, ok bool) {
	// A method or field that is promoted from a nil embedded pointer panics, and
	// no check short of using it finds that out.
	defer func() { _ = recover() }()
	return userID(reflect.ValueOf(v), maxUserDepth)
}

func userID(v reflect.Value, depth int) (id string, ok bool) {
	kind := v.Kind()
	indirect := kind == reflect.Pointer || kind == reflect.Interface
	switch {
	case !v.IsValid(), indirect && v.IsNil():
		return "", true
	case depth == 0:
		return "", false
	case kind == reflect.Interface, kind == reflect.Pointer && !isOpaque(v.Elem()):
		return userID(v.Elem(), depth-1)
	// These come before String, which may hide the value and give everybody one key.
	case kind == reflect.String:
		return v.String(), true
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10), true
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10), true
	case v.CanFloat(): // what encoding/json makes of a numeric claim
		return strconv.FormatFloat(v.Float(), 'f', -1, 64), true
	// This comes before GetSubject, which rejects a numeric claim.
	case kind == reflect.Map && v.CanConvert(claimsMap):
		claims, _ := reflect.TypeAssert[map[string]any](v.Convert(claimsMap))
		return userID(reflect.ValueOf(claims["sub"]), depth-1)
	}
	switch u := v.Interface().(type) {
	case interface{ GetSubject() (string, error) }:
		if id, err := u.GetSubject(); err == nil {
			return id, true
		}
		return "", false
	case fmt.Stringer:
		return u.String(), true
	}
	if v = reflect.Indirect(v); v.Kind() == reflect.Struct {
		if claims := v.FieldByName("Claims"); claims.IsValid() {
			return userID(claims, depth-1)
		}
	}
	return "", false
}

// isOpaque reports whether v is read through its methods or fields. A pointer to
// such a value is not followed, since the methods may be the pointer's.
func isOpaque(v reflect.Value) bool {
	k := v.Kind()
	return k == reflect.Struct || k == reflect.Array || k == reflect.Slice
}
