package main

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/core"
)

// A model stands in for a language model: it says the prompt backwards, and a word is a token.
type model struct{ perToken time.Duration }

// complete reports each token as it makes it, so that a caller who leaves pays for those so far.
func (m model) complete(ctx context.Context, w io.Writer, prompt string) error {
	core.Report(ctx, 0) // with no report, the whole estimate stands
	words := strings.Fields(prompt)
	for _, word := range slices.Backward(words[:min(len(words), maxTokens)]) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(m.perToken):
		}
		core.Report(ctx, 1)
		if _, err := io.WriteString(w, word+" "); err != nil {
			return err
		}
	}
	_, err := io.WriteString(w, "\n")
	return err
}
