package keyfunc

import (
	"fmt"
	"reflect"

	"github.com/weir/weir/internal/ready"
)

// Value keys a request by what f makes of the value that earlier middleware left
// under key; see [Request.Value]. If the value is missing, a nil pointer or not
// a T, the key is empty and f is not called.
func Value[T any](key any, f func(T) string) Func {
	if err := checkValueKey("Value", key); err != nil {
		return broken(err)
	}
	if f == nil {
		return brokenf("keyfunc.Value: the function is nil; pass one that turns a %v into a key", reflect.TypeFor[T]())
	}
	return described(ready.Description{Kind: ready.Text}, func(r Request) string {
		v := r.Value(key)
		if isNil(v) {
			return ""
		}
		t, ok := v.(T)
		if !ok {
			r.state().Mistake = wrongValueType
			return ""
		}
		return f(t)
	})
}

func checkValueKey(constructor string, key any) error {
	if key == nil || key == "" || !reflect.ValueOf(key).Comparable() {
		return fmt.Errorf("keyfunc.%s: %#v cannot name a value; pass the key that your middleware gives to c.Set or context.WithValue", constructor, key)
	}
	return nil
}

func isNil(v any) bool {
	rv := reflect.ValueOf(v)
	return v == nil || rv.Kind() == reflect.Pointer && rv.IsNil()
}
