// Package flow takes one file through the activities, up to the messages that
// are ready to send. The daemon, try and convert all use it.
package flow

import (
	"context"
	"io"
	"runtime"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
	"github.com/chute/chute/repeater"
)

// MaxFaults is how many errors are reported before a failing file is left unread.
const MaxFaults = 1000

// Flow is a flow with its definitions. Goroutines share it.
type Flow struct {
	Name string
	Spec
	Catalog *Catalog
	// Reach is nil while nothing may be opened. Set it before the first Prepare.
	Reach *Reach

	conversion *Conversion // nil for a flow with triggers

	fileKey    memo[struct{}, *formula.Formula]
	keys       memo[string, *formula.Formula]
	plans      memo[planKey, *plan]
	conditions memo[conditionKey, *formula.Formula]
	routes     memo[routeKey, *boundRoute]
	unmapped   memo[struct{}, *Flow] // the flow that delivers stamped errors
}

// New returns a flow with its defaults filled in. Check looks deeper.
func New(name string, spec Spec, catalog *Catalog) (*Flow, error) {
	err := spec.resolve()
	return &Flow{Name: name, Spec: spec, Catalog: catalog}, err
}

// Job is one pass over one file.
type Job struct {
	runctx.Run
	Partner string // as the trigger names it, if it does
	Content io.Reader
	Routes  lookup.Finder // nil for a flow without a lookup
	Tables  Tables        // nil for a project without table destinations

	Start int64 // the first record to use; 0 is the same as 1
	End   int64 // the first record not to use; 0 is none
	// Skip, if not nil, names the partners to pass over, by Partner.Key.
	Skip func(key string) bool
	// Dir is for what a sort can't keep in memory; empty is the system's temporary folder.
	Dir string
	// Space, if not nil, is asked before each write there, and may refuse it.
	Space func() error
	// Samples is how many records of each delivery to keep for Preview.
	Samples int

	// Output and Report are called one at a time, in the file's order.
	Output func(*Delivery) (Sink, error)
	Report func(Fault) error
}

// Fault is one error in a file.
type Fault struct {
	*record.Error
	PartnerKey string `json:"partner,omitempty"`
	Route      string `json:"route,omitempty"`
	// Stamped marks a record that a write strategy called an error. It fails nothing.
	Stamped bool `json:"stamped,omitempty"`
	// Row is that record, with the fields of its delivery's Layout.
	Row  []record.Value `json:"-"`
	from *Delivery
}

// Result is what a pass found.
type Result struct {
	Schema   string
	Records  int64
	Rejected int64 // records with a fault
	Faults   int
	// Failure is why nothing may be sent, or nil.
	Failure *record.Error
	// Partners are in the order in which they first appear. After a failure
	// there may be more, unless Whole is set.
	Partners []*Partner
	Whole    bool
}

// Prepare reads the job's file once. What is wrong with the file is in the
// result. An error is about something else, and the job can be tried again.
func (f *Flow) Prepare(ctx context.Context, job Job) (*Result, error) {
	p := newPass(ctx, f, job)
	defer p.room.Close()
	source, err := p.open()
	if source != nil && err == nil {
		err = repeater.Run(ctx, source, runtime.GOMAXPROCS(0), p.newWorker)
		if err == nil {
			err = repeater.Guarded(p.workers[0].flush)
		}
	}
	return p.finish(err)
}
