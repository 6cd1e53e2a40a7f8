package redisstore

import (
	"sync"

	"github.com/redis/go-redis/v9"
)

// A source is a script's text, and the hash by which a server knows it.
type source struct {
	text string
	sha  any // as go-redis takes it
}

var batchSource = sync.OnceValue(func() *source {
	text := join("main")
	return &source{text, redis.NewScript(text).Hash()}
})
