package otellimit_test

import (
	"context"
	"fmt"
	"log"

	"go.opentelemetry.io/otel"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/ops/otellimit"
)

func Example() {
	lim := core.New()
	policy := lim.Policy(core.By("api", keyfunc.Given(), core.PerMinute(1)))

	stop, err := otellimit.Register(lim, otel.GetMeterProvider())
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = stop() }()

	ctx, span := sdktrace.NewTracerProvider().Tracer("shop").Start(context.Background(), "GET /search")
	for range 2 {
		_, _ = policy.Allow(ctx, "203.0.113.7")
	}
	span.End()
	for _, event := range span.(sdktrace.ReadOnlySpan).Events() {
		fmt.Println(event.Name)
	}
	// Output: weir.refused
}
