package main

import (
	"bufio"
	"context"
	"io"
	"time"

	"github.com/weir/weir/core"
)

// work completes an organisation's prompts, one to a line. It waits out the limit on
// requests, and stops at once if the tokens will not be back in time.
func work(ctx context.Context, plans *core.Policy, m model, org string, prompts io.Reader, out io.Writer) error {
	call := core.Call{Key: org, Rules: []string{"requests", "tokens", "all"}, Cost: maxTokens, Wait: true}
	lines := bufio.NewScanner(prompts)
	for lines.Scan() {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
		err := plans.Do(ctx, call, func(ctx context.Context) error { return m.complete(ctx, out, lines.Text()) })
		if cancel(); err != nil {
			return err
		}
	}
	return lines.Err()
}
