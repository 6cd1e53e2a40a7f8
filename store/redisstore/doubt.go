package redisstore

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/ticks"
	"github.com/weir/weir/store"
)

// retryPause is the time between attempts at what is done in the background.
const retryPause = 50 * time.Millisecond

// A doubt is a [store.Doubt].
type doubt struct {
	cause   error
	batch   *batch
	call    *call
	charges []store.Charge
}

func newDoubt(cause error, b *batch, c *call, charges []store.Charge) *doubt {
	return &doubt{cause, b, c, slices.Clone(charges)}
}

func (d *doubt) Error() string { return d.cause.Error() }

func (d *doubt) Unwrap() error { return d.cause }

func (d *doubt) Then(f func([]store.Charge)) {
	go func() {
		if <-d.batch.done; !d.call.answered.Load() {
			<-d.batch.resolved
		}
		err := d.call.results(d.charges)
		for i := 0; err != nil && i < len(d.charges); i++ {
			if decides(d.call.op) {
				d.charges[i].Result = store.Result{}
			}
			d.charges[i].Err = err
		}
		f(d.charges)
	}()
}

// resolve asks what became of an ended batch's scripts until each is answered.
func (s *Store) resolve(b *batch) {
	defer close(b.resolved)
	for scripts := b.unanswered(); len(scripts) > 0; scripts = b.unanswered() {
		tag := scripts[0].session.tag
		switch l := s.routes.of(tag); {
		case s.closed.Load():
			for _, sc := range scripts {
				sc.fail(redis.ErrClosed)
			}
		case l.isOpen():
			l.probe(tag)
		default:
			ctx, cancel := ticks.WithTimeout(context.Background(), l.connectingTime(time.Duration(s.timeout.Load())))
			_, _ = command(ctx, s, func(ctx context.Context) (struct{}, error) { // the loop looks at the scripts themselves
				return struct{}{}, s.exchange(ctx, l.client(), scripts, true)
			})
			cancel()
		}
		if len(b.unanswered()) > 0 {
			time.Sleep(retryPause)
		}
	}
}

// tidyUp does for a caller of Apply what one of ApplyWithin does itself: it gives
// back what was taken in doubt, and repeats the release of a slot.
func (s *Store) tidyUp(op store.Op, charges []store.Charge, err error) {
	var seen []*doubt
	var slots []store.Charge
	for i := range charges {
		ch, failure := &charges[i], err
		if failure == nil {
			failure = ch.Err
		}
		if d, ok := errors.AsType[*doubt](failure); ok && op == store.Take && !slices.Contains(seen, d) {
			seen = append(seen, d)
			d.Then(func(charges []store.Charge) { go s.giveBack(context.Background(), charges) })
		} else if failure != nil && op == store.Settle && isSlot(ch) {
			slots = append(slots, *ch)
		}
	}
	if slots != nil {
		s.leases.before(store.Settle, slots)
		go s.giveBack(context.Background(), slots)
	}
}

// giveBack refunds the charges that were taken, and returns after the first
// attempt or when ctx ends. It goes on trying for the length of a lease.
func (s *Store) giveBack(ctx context.Context, charges []store.Charge) {
	var refunds []store.Charge
	for _, ch := range charges {
		if ch.Final = 0; ch.Taken {
			refunds = append(refunds, ch)
		}
	}
	if refunds == nil {
		return
	}
	first, tried := context.WithCancel(ctx)
	go func() {
		r := request{ctx: context.Background(), timeout: max(time.Duration(s.timeout.Load()), defaultTimeout), op: store.Settle}
		for start := time.Now(); ; time.Sleep(retryPause) {
			err := s.apply(r, refunds)
			tried()
			refunds = slices.DeleteFunc(refunds, func(ch store.Charge) bool {
				failure := errors.Join(err, ch.Err)
				_, mayHaveRun := errors.AsType[*doubt](failure)
				return failure == nil || mayHaveRun && !isSlot(&ch) // only a release is harmless twice
			})
			if len(refunds) == 0 || s.closed.Load() || time.Since(start) > s.leases.length {
				return
			}
		}
	}()
	<-first.Done()
}
