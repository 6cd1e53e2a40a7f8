package fiberlimit_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/gofiber/fiber/v3"

	"github.com/weir/weir/adapters/fiberlimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

func ExampleBy() {
	app := fiber.New()
	app.Use(fiberlimit.By(keyfunc.IP(), core.PerMinute(2)))
	app.Get("/hello", func(c fiber.Ctx) error { return c.SendString("hello") })

	for range 3 {
		resp, err := app.Test(httptest.NewRequest(http.MethodGet, "/hello", nil), fiber.TestConfig{})
		if err != nil {
			panic(err)
		}
		resp.Body.Close()
		fmt.Println(resp.StatusCode, resp.Header.Get("X-RateLimit-Remaining"))
	}
	// Output:
	// 200 1
	// 200 0
	// 429 0
}
