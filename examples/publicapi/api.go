package main

import (
	"errors"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/weir/weir/adapters/ginlimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

func newAPI(lim *core.Limiter, plans *core.Policy, m model, authenticate gin.HandlerFunc) http.Handler {
	anybody := lim.Policy(core.Rule{
		Name:   "address",
		Key:    keyfunc.XForwardedFor("127.0.0.1"), // nginx
		Limits: []core.Limit{core.PerMinute(300)},
		Hidden: true,
	})

	r := gin.New()
	r.Use(gin.Recovery())
	r.GET("/healthz", func(c *gin.Context) { c.String(http.StatusOK, "ok") })
	r.POST("/payments", authenticate, onlyPayments, topUp(lim))

	v1 := r.Group("/v1", ginlimit.New(anybody), authenticate)
	v1.GET("/usage", usage(plans)) // free, so that a customer who is refused can see why

	metered := v1.Group("", ginlimit.New(plans, ginlimit.WithHeaderFunc(openAIHeaders)))
	metered.GET("/models", func(c *gin.Context) { c.JSON(http.StatusOK, []string{"mirror"}) })
	metered.POST("/complete", complete(m))
	return r
}

func complete(m model) gin.HandlerFunc {
	return func(c *gin.Context) {
		var in struct{ Prompt string }
		if err := c.ShouldBindJSON(&in); err != nil {
			core.Report(c.Request.Context(), 0)
			c.JSON(http.StatusBadRequest, gin.H{"error": `send {"prompt": "..."}`})
			return
		}
		c.Header("Content-Type", "text/plain; charset=utf-8")
		c.Header("X-Accel-Buffering", "no")                              // or nginx holds the stream back
		_ = m.complete(c.Request.Context(), stream{c.Writer}, in.Prompt) // it fails only if the client has left
	}
}

// A stream sends each write at once.
type stream struct{ to gin.ResponseWriter }

func (s stream) Write(b []byte) (int, error) {
	defer s.to.Flush()
	return s.to.Write(b)
}

// topUp is the payment provider's webhook, which is delivered until it gets a 2xx.
func topUp(lim *core.Limiter) gin.HandlerFunc {
	return func(c *gin.Context) {
		var paid struct {
			ID, Org string `binding:"required"`
			Tokens  int
		}
		err := c.ShouldBindJSON(&paid)
		if err == nil {
			err = lim.Credit(c.Request.Context(), core.Credit{Rule: "tokens", Key: paid.Org, Amount: paid.Tokens, ID: paid.ID})
		}
		switch {
		case err == nil:
			c.Status(http.StatusNoContent)
		case errors.Is(err, core.ErrUnavailable):
			c.JSON(http.StatusServiceUnavailable, gin.H{"error": "try again later"})
		default:
			c.JSON(http.StatusBadRequest, gin.H{"error": err.Error()})
		}
	}
}

type allowance struct {
	Limit     string `json:"limit"`
	Remaining int    `json:"remaining"`
}

func usage(plans *core.Policy) gin.HandlerFunc {
	return func(c *gin.Context) {
		standings, err := ginlimit.Usage(c, plans, core.Call{Rules: []string{"requests", "tokens"}})
		if err != nil {
			c.JSON(http.StatusServiceUnavailable, gin.H{"error": "try again later"})
			return
		}
		byRule := map[string]allowance{}
		for _, s := range standings {
			byRule[s.Rule] = allowance{s.Limit.String(), s.Remaining}
		}
		c.JSON(http.StatusOK, byRule)
	}
}
