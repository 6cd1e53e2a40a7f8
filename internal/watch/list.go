package watch

import (
	"slices"
	"sync"
	"sync/atomic"
)

// A List holds hooks that take a T. Requests read it without a lock.
type List[T any] struct {
	mu    sync.Mutex
	hooks atomic.Pointer[[]*func(T)]
}

// Add has hook told until remove is called.
func (l *List[T]) Add(hook func(T)) (remove func()) {
	l.edit(func(hooks []*func(T)) []*func(T) { return append(hooks, &hook) })
	return func() {
		l.edit(func(hooks []*func(T)) []*func(T) {
			return slices.DeleteFunc(hooks, func(h *func(T)) bool { return h == &hook })
		})
	}
}

func (l *List[T]) edit(change func([]*func(T)) []*func(T)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var hooks []*func(T)
	if old := l.hooks.Load(); old != nil {
		hooks = slices.Clone(*old)
	}
	l.hooks.Store(new(change(hooks)))
}

// Used reports whether a hook has ever been added, and so whether a T is worth making.
func (l *List[T]) Used() bool { return l.hooks.Load() != nil }

// Tell calls each hook.
func (l *List[T]) Tell(event T) {
	if hooks := l.hooks.Load(); hooks != nil {
		for _, hook := range *hooks {
			(*hook)(event)
		}
	}
}
