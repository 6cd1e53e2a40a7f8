// A Fiber server that allows each client address 100 requests a minute.
package main

import (
	"cmp"
	"log"
	"os"

	"github.com/gofiber/fiber/v3"

	"github.com/weir/weir/adapters/fiberlimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

func main() {
	app := fiber.New()
	app.Use(fiberlimit.By(keyfunc.IP(), core.PerMinute(100)))
	app.Get("/hello", func(c fiber.Ctx) error { return c.SendString("hello\n") })
	log.Fatal(app.Listen(cmp.Or(os.Getenv("ADDR"), "127.0.0.1:8080")))
}
