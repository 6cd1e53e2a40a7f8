// Worker is a translation service in Echo. Clients send words over a WebSocket,
// and it asks a third party that allows 10 calls a second. It limits each
// client's sockets and messages, and with Redis any number of workers stay
// within the third party's limit together.
//
//	go run -C examples/worker .
//
// Then send text to ws://127.0.0.1:8080/translate with any WebSocket client.
package main

import (
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/store/redisstore"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "address to listen on")
	redisAddr := flag.String("redis", "", "address of Redis (default count in memory)")
	vendorURL := flag.String("vendor", "", "URL of the third party (default a stand-in)")
	flag.Parse()

	if *vendorURL == "" {
		*vendorURL = httptest.NewServer(http.HandlerFunc(shout)).URL
	}
	var opts []core.Option
	if *redisAddr != "" {
		rdb := redis.NewClient(&redis.Options{Addr: *redisAddr})
		opts = append(opts, core.WithStore(redisstore.New(rdb, "worker")))
	}
	log.Fatal(newWorker(core.New(opts...), *vendorURL).Start(*addr))
}

// shout stands in for the third party.
func shout(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprint(w, strings.ToUpper(r.FormValue("text")))
}
