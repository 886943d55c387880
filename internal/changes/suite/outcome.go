package suite

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/internal/changes"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
)

const (
	outcomeFile   = "run.yaml"
	outcomeFormat = 1
	notTaken      = "not taken"
)

// outcome is an outcomeFile: all that became of a file, but for its output.
type outcome struct {
	Version    int        `yaml:"version"`
	Flow       string     `yaml:"flow,omitempty"`
	State      string     `yaml:"state"`
	Records    int64      `yaml:"records,omitempty"`
	Deliveries []delivery `yaml:"deliveries,omitempty"`
	Held       []string   `yaml:"held,omitempty"`
	Errors     []string   `yaml:"errors,omitempty"`
	// Sensitive keeps expected values masked when their field is no longer there to say so.
	Sensitive []string `yaml:"sensitive,omitempty,flow"`

	files map[string]*file
}

type delivery struct {
	Route    string `yaml:"route"`
	To       string `yaml:"to"`
	Filtered int64  `yaml:"filtered,omitempty"`
	Rejected int64  `yaml:"rejected,omitempty"`
	Written  int64  `yaml:"written"`
	Messages int64  `yaml:"messages,omitempty"`
}

func failed(flowName, reason string) *outcome {
	return &outcome{Flow: flowName, State: string(ledger.Failed), Errors: []string{reason}}
}

func (o *outcome) failed() bool { return o.State == string(ledger.Failed) }

// maskedIn is the sensitive names of an outcomeFile, as far as it can be read.
func maskedIn(content []byte) []string {
	var o outcome
	_ = yaml.Unmarshal(content, &o) // a damaged one is a difference of its own
	return o.Sensitive
}

// prepare takes one plain file through its flow.
func (t *test) prepare(a *arrival, id string, content io.Reader) (*outcome, error) {
	o := &outcome{Flow: a.flow.Name, State: string(ledger.Done), files: map[string]*file{}}
	outputs := map[*flow.Delivery]*file{}
	result, err := a.flow.Prepare(t.ctx, flow.Job{
		Run:     runctx.Run{ID: id, Flow: a.flow.Name, Started: t.Now, File: a.File},
		Partner: a.partner, Content: content, Routes: a.routes, Tables: t.table, Dir: t.scratch,
		Output: func(d *flow.Delivery) (flow.Sink, error) {
			outputs[d] = &file{Delivery: d, flow: a.flow.Flow}
			return outputs[d].sink(t.project), nil
		},
		Report: func(fault flow.Fault) error {
			text := t.portable(fault.Error.Error())
			if fault.Route != "" {
				text = "route " + fault.Route + ": " + text
			}
			o.Errors = append(o.Errors, text)
			return nil
		},
	})
	if err != nil {
		return nil, err
	}
	if result.Failure != nil {
		// Its count of records is left out, as reading may have stopped anywhere.
		o.State = string(ledger.Failed)
		return o, nil //nolint:nilerr // the file's failure is a result
	}
	o.Records = result.Records
	sensitive := changes.Sensitive{}
	for _, partner := range result.Partners {
		if partner.Hold != "" {
			o.State, o.Held = string(ledger.Held), append(o.Held, record.SafeLines(t.portable(partner.Hold)))
		} else if partner.Records > 0 {
			for _, d := range partner.Deliveries {
				o.add(partner, outputs[d])
				maps.Copy(sensitive, outputs[d].sensitive())
			}
		}
	}
	o.Sensitive = slices.Sorted(maps.Keys(sensitive))
	return o, nil
}

func (o *outcome) add(partner *flow.Partner, f *file) {
	parts := []string{f.Route.Name}
	if partner.Key != lookup.Fold(partner.Name) {
		parts = slices.Insert(parts, 0, partner.Key) // it passes for a card number, or a query spelt it otherwise
	} else if partner.Name != "" {
		parts = slices.Insert(parts, 0, partner.Name)
	}
	if f.ErrorsOf != nil {
		parts = append(parts, "errors")
	}
	d := delivery{Route: record.Safe(strings.Join(parts, "/")), To: changes.Address(f.Delivery), Filtered: f.Filtered, Rejected: f.Rejected, Written: f.Written}
	if packer, ok := f.Sink.(*flow.Packer); ok {
		d.Messages = packer.Messages
	}
	for i := range parts {
		parts[i] = escape(parts[i], "_-")
	}
	if o.Deliveries = append(o.Deliveries, d); len(f.content) > 0 {
		o.files[strings.Join(parts, ".")+"."+f.extension()] = f
	}
}

// escape makes any text part of a file's name on every system.
func escape(text, kept string) string {
	var name strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(kept, r) {
			name.WriteRune(r)
		} else {
			fmt.Fprintf(&name, "%%%02X", r)
		}
	}
	return name.String()
}

// keep adds an outcome and its output to what the test has made.
func (t *test) keep(folder string, o *outcome) error {
	o.Version = outcomeFormat
	t.states[o.State]++
	for name, f := range o.files {
		t.made[path.Join(folder, name)] = f
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(o)
	t.made[path.Join(folder, outcomeFile)] = &file{content: text.Bytes()}
	return err
}
