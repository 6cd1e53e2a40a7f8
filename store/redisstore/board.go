package redisstore

import (
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/store"
)

var (
	boardScript = redis.NewScript(lua("board"))

	_ store.Board   = (*Store)(nil)
	_ store.Updater = (*Store)(nil)
)

func (s *Store) runBoard(ctx context.Context, args ...any) ([]any, error) {
	return command(ctx, s, func(ctx context.Context) ([]any, error) {
		return boardScript.Run(ctx, s.client, s.names.boardKeys(), args...).Slice()
	})
}

// Post implements [store.Board]. Redis keeps the latest 512 notes.
func (s *Store) Post(ctx context.Context, author string, data []byte, life time.Duration) (notes int, err error) {
	reply, err := s.runBoard(ctx, "post", author, max(life.Milliseconds(), 1), data)
	return int(field[int64](reply, 0)), err
}

// Notes implements [store.Board]. It reads a few at a time, so that no decision waits long.
func (s *Store) Notes(ctx context.Context, each func(store.Note) bool) error {
	for cursor := "0"; ; {
		reply, err := s.runBoard(ctx, "read", cursor)
		if err != nil {
			return err
		}
		now := field[int64](reply, 0)
		for pair := range slices.Chunk(field[[]any](reply, 2), 2) {
			note, ok := parseRecord(field[string](pair, 1)) // laid out alike, in milliseconds
			age := time.Duration(max(now-note.version, 0)) * time.Millisecond
			if ok && note.expires > now && !each(store.Note{Author: field[string](pair, 0), Age: age, Data: []byte(note.data)}) {
				return nil
			}
		}
		if cursor = field[string](reply, 1); cursor == "0" || cursor == "" {
			return nil
		}
	}
}
