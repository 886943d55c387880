package flow

import (
	"errors"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/formats"
)

// Preview returns the delivery's sample records as messages, with sensitive
// values and card numbers masked. Where the target schema can't hold a masked
// value or is not plain text, they come as JSON instead, and exact is false.
func (d *Delivery) Preview() (messages []string, exact bool) {
	return d.preview(schemas.Target.Message)
}

// PreviewDocument is Preview for a file.
func (d *Delivery) PreviewDocument() (text string, exact bool) {
	documents, exact := d.preview(func(target schemas.Target) (schemas.Framing, int) { return target.Document(), 0 })
	return strings.Join(documents, ""), exact
}

type framingChoice func(schemas.Target) (framing schemas.Framing, records int)

func (d *Delivery) preview(choose framingChoice) (messages []string, exact bool) {
	layout, declared := slices.Clone(d.mapping.Output), d.schema.Layout()
	exact = !slices.ContainsFunc(declared, func(f record.Field) bool { return f.Type.HoldsSensitive() && layout.Index(f.Name) < 0 })
	for i, field := range layout {
		mask := record.Hide
		if !field.Type.HoldsSensitive() && !declaresSensitive(declared, field.Name) {
			// Once it is written, a card number may touch the digits of the next field.
			mask = record.MaskCards
			if !slices.ContainsFunc(d.samples, func(sample []record.Value) bool { return mask(sample[i].String()) != sample[i].String() }) {
				continue
			}
		}
		layout[i].Type = record.Type{Kind: record.String}
		for _, sample := range d.samples {
			if !sample[i].IsNull() {
				sample[i] = record.NewString(mask(sample[i].String()))
			}
		}
	}
	if _, isTable := d.target.(actionTarget); exact && !isTable {
		if messages, err := d.render(d.schema, layout, choose); err == nil {
			return messages, true
		}
	}
	plain, _ := formats.Bare("ndjson")
	messages, _ = d.render(plain, layout, choose) // JSON holds any value
	return messages, false
}

// declaresSensitive looks within groups and lists too, as a header or a child can take its fields from the row itself.
func declaresSensitive(declared record.Layout, name string) bool {
	return slices.ContainsFunc(declared, func(f record.Field) bool {
		return f.Name == name && f.Type.HoldsSensitive() || declaresSensitive(f.Type.Fields, name) ||
			f.Type.Item != nil && declaresSensitive(f.Type.Item.Fields, name)
	})
}

func (d *Delivery) render(schema schemas.Schema, layout record.Layout, choose framingChoice) (messages []string, err error) {
	target, err := schema.Bind(layout)
	if err != nil {
		return nil, err
	}
	target, _ = schemas.WithVars(target, d.vars) // the route was found to have them
	env := formula.Env{Context: d.frame.Values(), Arena: new(record.Arena)}
	var encoded schemas.Records
	for _, sample := range d.samples {
		if encoded.Data, err = target.Encode(encoded.Data, sample, &env); err != nil {
			return nil, err
		}
		encoded.Ends = append(encoded.Ends, len(encoded.Data))
	}
	framing, perMessage := choose(target)
	packer := Packer{framer: d.newFramer(framing), perMessage: perMessage, limit: math.MaxInt, open: cutter{emit: Whole(func(message []byte) error {
		messages = append(messages, record.MaskCards(string(message)))
		return nil
	})}}
	err = errors.Join(packer.Write(encoded, make([]int64, len(d.samples))), packer.Close())
	// Card numbers can't be found in other encodings, and nobody could read them on a screen.
	if slices.ContainsFunc(messages, func(m string) bool { return !utf8.ValidString(m) || strings.ContainsRune(m, 0) }) {
		err = errors.New("not text")
	}
	return messages, err
}
