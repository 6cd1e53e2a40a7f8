// Package asof lets a caller of a store.Recoverable say when its call began.
//
// A call fails if its server is found to have lost data after it began. A caller that
// chose the call by what it knew earlier needs that to count from then.
package asof

import (
	"context"
	"time"
)

type key struct{}

// With returns a context whose calls count as begun at t.
func With(ctx context.Context, t time.Time) context.Context { return context.WithValue(ctx, key{}, t) }

// Time returns when a call with this context began, which by default is now.
func Time(ctx context.Context) time.Time {
	if t, ok := ctx.Value(key{}).(time.Time); ok {
		return t
	}
	return time.Now()
}
