// Publicapi is a paid API in Gin. It runs as two instances behind nginx, takes its
// customers from JWTs, and counts their requests and monthly tokens in Redis.
//
// With Redis on its usual port, from this directory:
//
//	export JWT_SECRET=$(openssl rand -hex 32)
//	go run . -addr 127.0.0.1:8081 &
//	go run . -addr 127.0.0.1:8082 &
//	nginx -p "$(mktemp -d)" -c "$PWD/nginx.conf" &
//
//	auth="Authorization: Bearer $(go run . -sign laptop -org acme)"
//	curl -iN -H "$auth" 127.0.0.1:8080/v1/complete -d '{"prompt":"one two three"}'
//	echo four five | go run . -work -org acme
//
//	payments="Authorization: Bearer $(go run . -sign provider -payments)"
//	curl -H "$payments" 127.0.0.1:8080/payments -d '{"id":"pay_1","org":"acme","tokens":5000}'
//	curl -H "$auth" 127.0.0.1:8080/v1/usage
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/store/redisstore"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	addr := flag.String("addr", "127.0.0.1:8081", "address to listen on")
	redisAddr := flag.String("redis", "127.0.0.1:6379", "address of Redis")
	timeout := flag.Duration("timeout", 250*time.Millisecond, "how long to wait for Redis before counting locally")
	perToken := flag.Duration("per-token", 50*time.Millisecond, "how long the model takes for a token")
	keyName := flag.String("sign", "", "print a key of this name and exit")
	payments := flag.Bool("payments", false, "let that key report payments")
	isWorker := flag.Bool("work", false, "complete the prompts on standard input and exit")
	org := flag.String("org", "startup", "the organisation of the key or the prompts; acme is on the pro plan")
	flag.Parse()

	secret := os.Getenv("JWT_SECRET")
	if secret == "" {
		return errors.New("set JWT_SECRET to a long random text, the same on every instance")
	}
	auth, err := newAuth(secret)
	if err != nil {
		return err
	}
	if *keyName != "" {
		token, err := sign(auth, *keyName, *org, *payments)
		fmt.Println(token)
		return err
	}

	rdb := redis.NewClient(&redis.Options{Addr: *redisAddr})
	defer rdb.Close()
	lim := core.New(core.WithStore(redisstore.New(rdb, "publicapi")), core.WithTimeout(*timeout))
	defer lim.Close() // sends what Redis is still owed
	plans, m := newPlans(lim), model{*perToken}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	if *isWorker {
		return work(ctx, plans, m, *org, os.Stdin, os.Stdout)
	}
	gin.SetMode(gin.ReleaseMode)
	return listen(ctx, *addr, newAPI(lim, plans, m, auth.MiddlewareFunc()))
}

// listen serves until ctx ends, and then until the running requests have been billed.
func listen(ctx context.Context, addr string, api http.Handler) error {
	log.Println("listening on", addr)
	server := &http.Server{Addr: addr, Handler: api, ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}
