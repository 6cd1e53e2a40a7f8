// Package rulelog logs what any request can cause, without flooding the log.
package rulelog

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/request"
)

// A Log is one rule's logger. It is safe for concurrent use.
type Log struct {
	*slog.Logger
	mistakes sync.Map // of the *request.Mistake values that have been logged

	// One for each line that is repeated while its cause lasts.
	InvalidLimits, NegativeCost, DroppedTicket, DryRun EveryMinute
}

// New returns the Log of a rule.
func New(log *slog.Logger, rule string) *Log { return &Log{Logger: log.With("rule", rule)} }

// Once logs a mistake the first time that the rule meets it.
func (l *Log) Once(m *request.Mistake) {
	if _, seen := l.mistakes.Load(m); seen {
		return
	}
	if _, seen := l.mistakes.LoadOrStore(m, true); !seen {
		l.Warn("weir: "+m.Problem, "fix", m.Fix)
	}
}

// EveryMinute spaces out a log line that any request could cause.
type EveryMinute struct{ next atomic.Int64 }

// Due reports whether the line is to be logged now.
func (e *EveryMinute) Due() bool {
	now, next := time.Now().Unix(), e.next.Load()
	return now >= next && e.next.CompareAndSwap(next, now+60)
}
