package queue

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

// RefusedError is a fault that waiting will not cure. Its text has the remedy.
type RefusedError struct {
	Reason string
}

func (e *RefusedError) Error() string { return e.Reason }

func refuse(format string, args ...any) error {
	return &RefusedError{Reason: fmt.Sprintf(format, args...)}
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*RefusedError](err)
	return refused
}

// ErrUnverified is Deliver's answer on a connection that Verified has not been
// called for. It needs no waiting: look for a lost tail, and call again.
var ErrUnverified = errors.New("the connection to NATS is new, and the queue is yet to be compared with the ledger")

// The server's error codes that nats.go has no names for.
const (
	codeAccountFull   jetstream.ErrorCode = 10002
	codeServerFull    jetstream.ErrorCode = 10023
	codeNoStorage     jetstream.ErrorCode = 10047
	codeSubjectsTaken jetstream.ErrorCode = 10065
	codeUpdateFailed  jetstream.ErrorCode = 10069
	codeStoreFailed   jetstream.ErrorCode = 10077
)

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	answer, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, answer.ErrorCode)
}
