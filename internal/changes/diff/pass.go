package diff

import (
	"encoding/binary"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/chute/chute/internal/changes"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// pass is a run's file with one set of definitions and routes.
type pass struct {
	flow *flow.Flow
	job  flow.Job

	// What survey finds.
	result  *flow.Result
	outputs map[slot]*output
	faults  map[string]*record.Error // each partner's first
}

// slot is what makes two deliveries the same one.
type slot struct {
	partner, route string
	ofErrors       bool
}

func slotOf(partnerKey string, d *flow.Delivery) slot {
	return slot{partnerKey, d.Route.Name, d.ErrorsOf != nil}
}

// output is a delivery, with a digest of all that it would send.
type output struct {
	*flow.Delivery
	slot
	pass   *pass
	number int // see read
	digest xxhash.Digest
}

func (o *output) label() string {
	label := o.Route.Name
	if o.Context.Partner != "" {
		label = record.Safe(o.Context.Partner + "/" + label)
	}
	if o.ofErrors {
		label += " (errors)"
	}
	return label
}

// read takes the archived file through the pass. Each reading gives a delivery
// the same number, from 1, but one of errors has none.
func (c *comparison) read(p *pass, sink func(number int, d *flow.Delivery) flow.Sink, report func(flow.Fault)) (*flow.Result, error) {
	content, err := c.archive.Open(c.run.Location, c.run.Size)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	job := p.job
	job.Run, job.Content, job.Start, job.Dir = c.run.Context(), content, c.start, c.project.DataDir
	opened := 0
	job.Output = func(d *flow.Delivery) (flow.Sink, error) {
		if d.ErrorsOf != nil {
			return sink(0, d), nil
		}
		opened++
		return sink(opened, d), nil
	}
	job.Report = func(fault flow.Fault) error { report(fault); return nil }
	return p.flow.Prepare(c.ctx, job)
}

// survey keeps only digests, which is all that a file needs if nothing in it changes.
func (c *comparison) survey(p *pass) (err error) {
	p.outputs, p.faults = map[slot]*output{}, map[string]*record.Error{}
	outputs := map[*flow.Delivery]*output{}
	p.result, err = c.read(p, func(number int, d *flow.Delivery) flow.Sink {
		o := &output{Delivery: d, pass: p, number: number}
		o.digest.Reset()
		if outputs[d] = o; changes.IsTable(d) {
			fmt.Fprintf(&o.digest, "%q", d.Layout().Names())
			return rows{digest: &o.digest}
		}
		var size []byte
		return changes.NewSink(c.project, d, func(message []byte) error {
			size = binary.AppendUvarint(size[:0], uint64(len(message)))
			_, _ = o.digest.Write(size) // it can't fail
			_, err := o.digest.Write(message)
			return err
		})
	}, func(fault flow.Fault) {
		if p.faults[fault.PartnerKey] == nil {
			p.faults[fault.PartnerKey] = fault.Error
		}
	})
	if err != nil {
		return err
	}
	for _, partner := range p.result.Partners {
		for _, d := range partner.Deliveries {
			outputs[d].slot = slotOf(partner.Key, d)
			p.outputs[outputs[d].slot] = outputs[d]
		}
	}
	return nil
}

// rows digests a table's records without their frame, which says whether the table was there yet.
type rows struct {
	changes.Discard
	digest *xxhash.Digest
}

func (r rows) Write(records schemas.Records, _ []int64) error {
	_, err := r.digest.Write(records.Data[records.Start:records.Ends[len(records.Ends)-1]])
	return err
}
