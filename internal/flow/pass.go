package flow

import (
	"context"
	"errors"
	"slices"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

var errTooManyFaults = errors.New("too many faults")

// pass is one job in progress. Workers change it only in their in-order stages.
type pass struct {
	ctx  context.Context
	flow *Flow
	job  Job

	input    input
	sealed   bool // the file is read to its end, wherever the job ends
	key      *formula.Formula
	keyFrame runctx.Frame
	only     *Partner // the file's one partner, where it is known before parsing

	partners map[string]*Partner // by folded key
	workers  []*worker
	room     mapping.Room
	halted   bool // a step that sees rows in order has failed

	result       Result
	first        *record.Error    // the first fault
	rejectedBits map[int64]uint64 // a bit for each record with a fault; steps like sort report them in any order
	stamped      bool             // a write strategy has rejected a record
	ownerless    bool             // a record's partner could not be told
}

func newPass(ctx context.Context, f *Flow, job Job) *pass {
	return &pass{
		ctx: ctx, flow: f, job: job, keyFrame: (&runctx.Context{Run: job.Run}).Frame(nil),
		partners: map[string]*Partner{}, rejectedBits: map[int64]uint64{}, room: mapping.Room{Ctx: ctx, Dir: job.Dir, Space: job.Space},
	}
}

// open chooses the source schema, which a partner known beforehand can
// overwrite. It returns no source if that partner's file has to wait.
func (p *pass) open() (schemas.Source, error) {
	name, known, err := p.partnerBeforeParsing()
	if err != nil {
		return nil, err
	}
	p.result.Schema = p.flow.Schema
	if known {
		if p.only, err = p.meet(name); err != nil || p.only.skipped {
			return nil, err
		}
		if p.result.Schema = p.flow.sourceSchemaOf(p.only); p.only.Hold != "" {
			return nil, nil
		}
	}
	schema, err := p.flow.Catalog.Source(p.result.Schema)
	if err != nil {
		return nil, record.AsError(err)
	}
	source, err := schema.Open(p.job.Content, p.job.File)
	if err != nil {
		return nil, err
	}
	p.input = newInput(source.Layout())
	p.input.tables = p.job.Tables
	_, p.sealed = source.(schemas.Sealed)
	if len(p.input.layout) == 0 {
		return nil, nil // an empty file, in a format that learns its fields from the file
	}
	if p.key, err = p.flow.keyFor(p.input); err != nil {
		return nil, record.AsError(err)
	}
	if known {
		err = p.dispatch(p.only)
	}
	return source, err
}

// partnerBeforeParsing finds the partner where no record is needed for it.
func (p *pass) partnerBeforeParsing() (name string, known bool, err error) {
	if spec := p.flow.Lookup; p.job.Partner != "" || spec == nil || spec.Key == "" {
		return p.job.Partner, true, nil
	}
	key := p.flow.keyWithoutRecord()
	if key == nil {
		return "", false, nil
	}
	value, err := key.Eval(&formula.Env{Context: p.keyFrame.Values(), Arena: new(record.Arena)})
	if err != nil {
		return "", false, err
	}
	if fault := checkKey(value.String(), key); fault != nil {
		return "", false, fault
	}
	return value.String(), true, nil
}

// report takes the file's faults in order.
func (p *pass) report(fault Fault) error {
	fault.File = record.Safe(p.job.File.Path())
	if word, bit := fault.Record/64, uint64(1)<<(fault.Record%64); fault.Record != 0 && p.rejectedBits[word]&bit == 0 {
		p.rejectedBits[word] |= bit
		p.result.Rejected++
	}
	if fault.Stamped {
		p.stamped = true
		if err := p.reject(fault); err != nil {
			return err
		}
		return p.job.Report(fault)
	}
	p.result.Faults++
	if p.first == nil {
		p.first = fault.Error
	}
	if p.flow.OnError != OnErrorSkip {
		p.result.Failure = p.first
	}
	return p.job.Report(fault)
}

// finish turns the way that reading ended into the result.
func (p *pass) finish(err error) (*Result, error) {
	for _, w := range p.workers {
		w.release()
	}
	r := &p.result
	r.Whole = p.only != nil || err == nil && !p.ownerless
	used := r.Records
	for _, partner := range r.Partners {
		if partner.skipped {
			used -= partner.Records
		}
		partner.Deliveries = withRejects(partner.Deliveries)
		for _, delivery := range partner.Deliveries {
			if err == nil && r.Failure == nil {
				err = delivery.Sink.Close()
			}
		}
	}
	if fatal, ok := errors.AsType[*record.Error](err); ok {
		own := *fatal // a compiled definition's error is shared
		if err = p.report(Fault{Error: &own}); r.Failure == nil {
			r.Failure = &own
		}
	}
	if err != nil && !errors.Is(err, errTooManyFaults) {
		return nil, err
	}
	// Skipping is for the odd bad record. A file with no good one has the wrong schema.
	if r.Failure == nil && r.Rejected > 0 && r.Rejected >= used && !p.stamped {
		r.Failure = p.first
	}
	if r.Failure == nil {
		// A key that is found only in rejected records, such as a footer's, is no partner to wait for.
		r.Partners = slices.DeleteFunc(r.Partners, func(partner *Partner) bool {
			return partner.Hold != "" && partner.Records > 0 && partner.readable == 0
		})
	}
	return r, nil
}
