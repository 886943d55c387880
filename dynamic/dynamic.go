// Package dynamic is activities 6 and 8: the placeholders that a run's context
// binds. The mapping and each kind of destination are packages below it; this
// one holds what a destination must do.
package dynamic

import "context"

// Destination takes deliveries whole, once and in order. Calls must not overlap.
type Destination interface {
	// Deliver sends the deliveries in order, each from wherever the destination
	// itself says that it got to, so the caller repeats a call that failed or
	// was cut short. They must be the destination's oldest unfinished ones.
	//
	// It returns a receipt for each one, from the first on, that is now whole and
	// durable, with or without an error. After a *DoubtError, or an error of
	// Open, the delivery at fault is the one that the error names. Any other
	// error is an outage, to be waited out, and says what to do.
	Deliver(ctx context.Context, deliveries []Delivery) ([]Receipt, error)
}

// Delivery is the output of one run, partner and route.
type Delivery struct {
	ID      string // RUN.DELIVERY
	Partner string
	File    string
	// ReplayOf is the id of the run that it sends again on purpose, or empty.
	ReplayOf string
	Count    int64 // of messages, at least 1
	// Floor is what the destination said of itself before the delivery was
	// placed. With it, the destination can prove later that none of it was sent.
	Floor Mark
	// Untried is true if no process can have sent any of it.
	Untried bool
	// Open returns the messages from the first, the same bytes every time. It
	// may be slow, and is not called for a delivery that is there already.
	Open func(context.Context) (Messages, error)
}

// Messages reads one delivery's messages in order.
type Messages interface {
	// Next returns a message that is valid until the next call, or io.EOF.
	Next() ([]byte, error)
}

// Mark is a place in a destination's history. The ledger stores it.
type Mark struct {
	Store    string // names one life of a stream: re-creating it gives another
	Sequence uint64
}

// Receipt says where a delivery is.
type Receipt struct {
	ID          string
	Count       int64
	Store       string
	First, Last uint64 // the sequences of its first and last message
}

// DoubtError means that the destination can't prove how much of a delivery it
// has. Nothing more of it is sent until a person decides.
type DoubtError struct {
	ID     string
	Reason string
}

func (e *DoubtError) Error() string { return e.Reason }
