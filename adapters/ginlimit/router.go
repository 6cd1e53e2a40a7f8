package ginlimit

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/weir/weir/adapters/internal/gate"
)

// A router is one pointer, so it becomes a keyfunc.Router without an allocation.
type router struct{ c *gin.Context }

func (r router) Route(*http.Request) string { return r.c.FullPath() }

func (r router) Param(req *http.Request, name string) string {
	return gate.Decode(req.URL, r.c.Param(name))
}

func (r router) Value(key any) any {
	v, _ := r.c.Get(key)
	return v
}
