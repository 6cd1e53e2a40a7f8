package redisstore_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir/weir/store"
)

// An event is one call of a store, with the memory store's answer.
type event struct {
	at      int64 // microseconds
	op      store.Op
	charges []store.Charge
	taken   int  // for Settle: the event that took the charges
	late    bool // for Settle: none did

	reset *clientID // if set, the call is Reset
	found bool
}

func (e event) String() string {
	if e.reset != nil {
		return fmt.Sprintf("%dµs Reset %v: %t", e.at, *e.reset, e.found)
	}
	text := fmt.Sprintf("%dµs %s", e.at, []string{"Take", "Peek", fmt.Sprint("Settle #", e.taken), "Ban"}[e.op])
	for _, c := range e.charges {
		text += fmt.Sprintf("\n\t%s/%s %v cost %d final %d age %v ban %v wait %v startsBan %t provisional %t dry %t: %+v",
			c.Rule, c.Key, c.Limit, c.Cost, c.Final, c.Age, c.Ban, c.MaxWait, c.StartsBan, c.Provisional, c.DryRun, answerOf(c))
	}
	return text
}

// answerOf returns c's Result without the fields that are each store's own.
func answerOf(c store.Charge) store.Result {
	c.Receipt, c.UnixMicro, c.Used = 0, 0, 0
	return c.Result
}

func (e *event) call(ctx context.Context, s store.Store) (err error) {
	if e.reset != nil {
		e.found, err = s.Reset(ctx, e.reset.rule, e.reset.key)
		return err
	}
	return s.Apply(ctx, e.op, e.charges)
}

// history prints the latest events, up to the last, that touch c's counter.
func history(events []event, last int, c store.Charge) (text string) {
	client := counterOf(c).clientID
	for i, shown := last, 0; i >= 0 && shown < 12; i-- {
		e := events[i]
		e.charges = slices.DeleteFunc(slices.Clone(e.charges), func(o store.Charge) bool { return counterOf(o) != counterOf(c) })
		if len(e.charges) > 0 || e.reset != nil && *e.reset == client {
			text, shown = fmt.Sprintf("#%d %v\n%s", i, e, text), shown+1
		}
	}
	return text
}
