package flow

import (
	"bytes"
	"slices"

	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/formats"
)

// Preview returns the delivery's sample records as messages, with sensitive
// values and card numbers masked. Where the target schema can't hold a masked
// value, they come as JSON instead, and exact is false.
func (d *Delivery) Preview() (messages []string, exact bool) {
	layout, declared := slices.Clone(d.mapping.Output), d.schema.Layout()
	exact = !slices.ContainsFunc(declared, func(f record.Field) bool { return f.Type.HoldsSensitive() && layout.Index(f.Name) < 0 })
	for i, field := range layout {
		if at := declared.Index(field.Name); field.Type.HoldsSensitive() || at >= 0 && declared[at].Type.HoldsSensitive() {
			layout[i].Type = record.Type{Kind: record.String}
			for _, sample := range d.samples {
				if !sample[i].IsNull() {
					sample[i] = record.NewString(record.Hide(sample[i].String()))
				}
			}
		}
	}
	if exact {
		if messages, err := d.render(d.schema, layout); err == nil {
			return messages, true
		}
	}
	plain, _ := formats.Bare("json")
	messages, _ = d.render(plain, layout) // JSON holds any value
	return messages, false
}

func (d *Delivery) render(schema schemas.Schema, layout record.Layout) (messages []string, err error) {
	target, err := schema.Bind(layout)
	if err != nil {
		return nil, err
	}
	env := formula.Env{Context: d.mappingFrame.Values(), Arena: new(record.Arena)}
	encoded := make([][]byte, len(d.samples))
	for i, sample := range d.samples {
		if encoded[i], err = target.Encode(nil, sample, &env); err != nil {
			return nil, err
		}
	}
	framing, perMessage := target.Message()
	if perMessage == 0 {
		perMessage = len(encoded) + 1
	}
	for records := range slices.Chunk(encoded, perMessage) {
		message := slices.Concat(framing.Head, bytes.Join(records, framing.Between), framing.Tail)
		messages = append(messages, record.MaskCards(string(message)))
	}
	return messages, nil
}
