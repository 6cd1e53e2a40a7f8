package sibling

import (
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
)

// An Index puts in found, which must be empty, the rules that may match a request, in order.
type Index func(r *request.State, found []int) []int

// NewIndex takes each rule's Match, and returns nil if it is quicker to ask them all. Package match fills it in.
var NewIndex func(matchers []func(keyfunc.Request) bool) Index
