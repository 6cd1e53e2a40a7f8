package limitset

import (
	"time"

	"github.com/weir/weir/store"
)

// ResetUnix returns the end of an answered charge's ResetAfter in Unix seconds, rounded up.
func ResetUnix(ch *store.Charge) int64 {
	end := ch.PeriodEnd // whatever this machine's clock says
	if end == 0 || ch.BanLeft >= ch.ResetAfter {
		now := ch.UnixMicro
		if now == 0 {
			if now = time.Now().UnixMicro(); ch.Taken && !ch.DryRun {
				now -= ch.Delay.Microseconds() // it has waited for its turn since
			}
		}
		end = now + ch.ResetAfter.Microseconds()
	}
	return (end + 999_999) / 1e6
}
