package redisstore

import (
	"context"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// A lone caller makes the call itself if the last took less than nearby, and
// leaves it to a goroutine after inlineTime.
const (
	nearby     = 5 * time.Millisecond
	inlineTime = 100 * time.Millisecond
)

// canFlyInline reports whether a lone caller may make the call itself, which saves
// two goroutine switches. It sees a cancellation only afterwards. It needs l.mu.
func (l *lane) canFlyInline(ctx context.Context) bool {
	if !l.quick || !l.store.routes.obeysDeadlines {
		return false
	}
	deadline, ok := ctx.Deadline()
	return !ok || time.Until(deadline) > inlineTime
}

// flyInline makes one attempt, on a view of the client that has the same hooks and
// connections, and whose sockets obey a deadline whatever the user's options are.
func (l *lane) flyInline(b *batch) {
	l.store.prepare(b)
	limit := min(inlineTime, b.timeout/2)
	view := l.node
	if !view.Options().ContextTimeoutEnabled {
		view = view.WithTimeout(limit)
		view.Options().ContextTimeoutEnabled = true // the view has its own copy
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	if l.store.exchange(ctx, view, b.scripts, false) != nil {
		go l.pilot(b)
		return
	}
	if !l.land(b, nil) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pilots--; len(l.queue) > 0 {
		l.addPilot()
	}
}

// obeysDeadlines reports whether flyInline can hold a client to a deadline.
func obeysDeadlines(client redis.UniversalClient) bool {
	node, bare := client.(*redis.Client)
	if !bare {
		return false
	}
	o := node.Options()
	return setsDeadlines(node) && (o.ContextTimeoutEnabled || viewsKeepHooks()) && o.OnConnect == nil && o.Limiter == nil &&
		o.CredentialsProvider == nil && o.CredentialsProviderContext == nil && o.StreamingCredentialsProvider == nil
}

// setsDeadlines is false for a client that would inherit ours from a shared connection.
func setsDeadlines(node *redis.Client) bool {
	return node.Options().ReadTimeout >= 0 && node.Options().WriteTimeout >= 0
}

// viewsKeepHooks is false with a go-redis, such as 9.17, whose WithTimeout drops them.
var viewsKeepHooks = sync.OnceValue(func() bool {
	client := redis.NewClient(&redis.Options{})
	defer client.Close()
	var chained chainCounter
	client.AddHook(&chained)
	before := chained
	client.WithTimeout(time.Second)
	return chained > before
})

// A chainCounter is a hook that counts the clients which take it in.
type chainCounter int

func (n *chainCounter) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	*n++
	return next
}

func (*chainCounter) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*chainCounter) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}
