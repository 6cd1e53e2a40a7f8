package weir_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

// Only failed logins count, and too many get the client banned.
func Example_failedLogins() {
	lim := core.New()
	ctx := context.Background()
	login := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })

	guesses := lim.Policy(core.Rule{
		Name:    "login",
		Key:     keyfunc.IP(),
		Limits:  []core.Limit{core.SlidingWindow(5, 15*time.Minute)},
		Settle:  core.OnlyStatuses(http.StatusUnauthorized),
		Ban:     time.Hour,
		Failure: core.FailClosed, // without Redis, no guesses at all
	})

	app := httplimit.New(guesses)(login)
	for range 5 {
		send(app, "POST /login", "")
	}
	w := send(app, "POST /login", "")
	fmt.Println(w.Code, "for", w.Header().Get("Retry-After"), "seconds")

	found, err := lim.Reset(ctx, "login", "192.0.2.1")

	fmt.Println(found, err, send(app, "POST /login", "").Code)
	// Output:
	// 429 for 3600 seconds
	// true <nil> 401
}

// A login is limited by the account in its body and by address, in one decision.
func Example_check() {
	lim := core.New()
	ids := map[string]string{"Ada": "17", "ada@example.com": "17"}
	findAccount := func(name string) string { return cmp.Or(ids[name], "unknown:"+strings.ToLower(name)) }
	correct := func(account, password string) bool { return account == "17" && password == "right" }

	logins := lim.Policy(
		core.By("account", keyfunc.Given(), core.SlidingWindow(2, 15*time.Minute)),
		core.By("address", keyfunc.IP(), core.PerHour(100)),
	)
	login := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var form struct{ Account, Password string }
		if err := json.NewDecoder(r.Body).Decode(&form); err != nil {
			http.Error(w, "send JSON", http.StatusBadRequest)
			return
		}
		account := findAccount(form.Account) // the database's own ID, for any name that it accepts
		ticket, ok := httplimit.Check(w, r, logins, core.Call{Key: account})
		if !ok {
			return // the refusal has been written
		}
		defer ticket.Done()
		if !correct(account, form.Password) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_ = ticket.Settle(0) // a correct login is free; a lost refund is logged
	})

	for _, password := range []string{"right", "right", "wrong", "wrong", "right"} {
		fmt.Println(password, send(login, "POST /login", `{"account":"Ada","password":"`+password+`"}`).Code)
	}
	fmt.Println("by mail", send(login, "POST /login", `{"account":"ada@example.com","password":"right"}`).Code)
	// Output:
	// right 200
	// right 200
	// wrong 401
	// wrong 401
	// right 429
	// by mail 429
}

// A second click on "order" is refused while the first is being served.
func Example_doubleClick() {
	lim := core.New()

	user := keyfunc.Header("X-Customer")
	once := lim.Policy(core.By("order", keyfunc.Join(user, keyfunc.Route()), core.Concurrent(1)))

	started, finish, finished := make(chan bool), make(chan bool), make(chan int)
	mux := http.NewServeMux()
	mux.Handle("POST /orders", httplimit.New(once)(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		started <- true
		<-finish
	})))
	go func() { finished <- send(mux, "POST /orders", "", "X-Customer", "ada").Code }()
	<-started
	fmt.Println("second click:", send(mux, "POST /orders", "", "X-Customer", "ada").Code)
	finish <- true
	fmt.Println("first click:", <-finished)
	// Output:
	// second click: 429
	// first click: 200
}
