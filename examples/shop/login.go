package main

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/weir/weir/adapters/chilimit"
	"github.com/weir/weir/core"
)

func login(logins *core.Policy, users *accounts) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var form struct{ Account, Password string }
		if json.NewDecoder(r.Body).Decode(&form) != nil {
			http.Error(w, `send {"account": "...", "password": "..."}`, http.StatusBadRequest)
			return
		}
		account := users.find(form.Account) // or each way to name it would get its own guesses

		ticket, ok := chilimit.Check(w, r, logins, core.Call{Key: account})
		if !ok {
			return
		}
		token, ok := users.signIn(account, form.Password)
		if !ok {
			ticket.Finish(http.StatusUnauthorized)
			http.Error(w, "wrong account or password", http.StatusUnauthorized)
			return
		}
		ticket.Finish(http.StatusOK)
		fmt.Fprint(w, token)
	}
}

// accounts stands in for a database of password hashes and sessions.
type accounts struct {
	passwords map[string]string
	sessions  sync.Map // token to account
}

// find returns the account that a user name or a mail address belongs to. An
// unknown name is limited like an account, so that a 429 does not tell them apart.
func (a *accounts) find(name string) string {
	return strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), "@shop.example")
}

func (a *accounts) signIn(account, password string) (token string, ok bool) {
	want, known := a.passwords[account]
	if !known || subtle.ConstantTimeCompare([]byte(password), []byte(want)) != 1 {
		return "", false
	}
	token = rand.Text()
	a.sessions.Store(token, account)
	return token, true
}

// accountKey is the context's key for the account that is signed in.
type accountKey struct{}

func (a *accounts) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		account, ok := a.sessions.Load(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		if !ok {
			http.Error(w, "sign in first", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), accountKey{}, account)))
	})
}
