package grpclimit

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/weir/weir/adapters/internal/gate"
	"github.com/weir/weir/core"
)

// pushbackKey tells gRPC's retry policy how many milliseconds to wait. A negative
// number tells it not to retry.
const pushbackKey = "grpc-retry-pushback-ms"

// refuse puts a refusal's metadata in r, and returns its error.
func refuse(ctx context.Context, g *config, r *reply, v *gate.Verdict) error {
	st := refusal(&g.Settings, r, v)
	if g.OnRefusal != nil {
		if err := g.OnRefusal(ctx, st, v.Decision); err != nil {
			return err
		}
	}
	return &statusError{st, v.Err}
}

func refusal(s *gate.Settings, r *reply, v *gate.Verdict) *status.Status {
	if !r.IsEmpty() { // an earlier Check may have refused too
		r.Del("Retry-After")
		r.Del(pushbackKey)
	}
	problem := s.Refuse(r, v, false)
	r.Del("Cache-Control")
	code := codes.ResourceExhausted
	switch problem.Status {
	case http.StatusServiceUnavailable:
		code = codes.Unavailable
	case http.StatusInternalServerError:
		code = codes.Internal
	}
	st := status.New(code, problem.Detail)
	if v.Wait > 0 {
		st, _ = st.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(v.Wait)}) // which always marshals
	}
	switch {
	case v.Decision.Reason == core.QuotaUsedUp: // a retry policy would hold the call until the period ends
		st, _ = st.WithDetails(&errdetails.QuotaFailure{Violations: []*errdetails.QuotaFailure_Violation{{Description: problem.Detail}}})
		r.Set(pushbackKey, "-1")
	case v.Wait > 0:
		r.Set(pushbackKey, strconv.FormatInt(int64((v.Wait-1)/time.Millisecond)+1, 10))
	case code == codes.ResourceExhausted: // waiting will not help
		r.Set(pushbackKey, "-1")
	}
	return st
}

// A statusError is a status, with the cause that the client is not told.
type statusError struct {
	status *status.Status
	cause  error
}

func (e *statusError) Error() string              { return e.status.String() }
func (e *statusError) GRPCStatus() *status.Status { return e.status }
func (e *statusError) Unwrap() error              { return e.cause }

const statusClientLeft = 499

// httpStatuses follows google/rpc/code.proto. Any other code is 500.
var httpStatuses = map[codes.Code]int{
	codes.OK:                 http.StatusOK,
	codes.Canceled:           statusClientLeft,
	codes.InvalidArgument:    http.StatusBadRequest,
	codes.FailedPrecondition: http.StatusBadRequest,
	codes.OutOfRange:         http.StatusBadRequest,
	codes.Unauthenticated:    http.StatusUnauthorized,
	codes.PermissionDenied:   http.StatusForbidden,
	codes.NotFound:           http.StatusNotFound,
	codes.AlreadyExists:      http.StatusConflict,
	codes.Aborted:            http.StatusConflict,
	codes.ResourceExhausted:  http.StatusTooManyRequests,
	codes.Unimplemented:      http.StatusNotImplemented,
	codes.Unavailable:        http.StatusServiceUnavailable,
	codes.DeadlineExceeded:   http.StatusGatewayTimeout,
}

// httpStatus returns the status that Settle functions and breakers see for a call's result.
func httpStatus(err error) int {
	st, ok := status.FromError(err)
	if !ok {
		st = status.FromContextError(err) // as the server reads it
	}
	if code, ok := httpStatuses[st.Code()]; ok {
		return code
	}
	return http.StatusInternalServerError
}
