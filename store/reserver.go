package store

import "context"

// A Reserver is a [Recoverable] that lets an instance take cost ahead of its use,
// as a Provisional charge, and settle it to what was used.
//
// Every charge on such a counter has a Hold, whatever its op: the longest that
// cost is used after it was taken. Cost then leaves a sliding window or log that
// much later. A token bucket does not refill the tokens that are still to be
// settled, lasts for at least twice the Hold while there are any, and gets all
// of such a charge's refund.
type Reserver interface {
	Recoverable
	Fleet

	// Recall asks the other instances to settle what they hold of a rule and key.
	Recall(ctx context.Context, rule string, key Digest) error
}
