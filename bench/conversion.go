package main

import (
	"context"
	"io"
	"maps"
	"os"
)

// conversion is a case for `chute convert`. What it leaves out is as in W5, but with the varied cards.
type conversion struct {
	input, want             document
	schema, mapping, target string                                    // the definitions' text
	files                   map[string]string                         // others, by their paths in the project
	before                  func(context.Context, *trial) error       // makes what else it needs
	decode                  func(output io.Reader) (io.Reader, error) // if want is not the output's own bytes
}

func (c conversion) byChute(ctx context.Context, t *trial) (measurement, error) {
	return c.by(c.chute)(ctx, t)
}

func (c conversion) chute(ctx context.Context, t *trial, url string) (command, error) {
	convert, err := chuteConvert(ctx, t, url)
	if err != nil {
		return convert, err
	}
	files := map[string]string{"schemas/card_transactions.yaml": c.schema, "mappings/standard.yaml": c.mapping, "schemas/card_ndjson.yaml": c.target}
	maps.DeleteFunc(files, func(_, text string) bool { return text == "" })
	maps.Copy(files, c.files)
	if err = t.writeFiles(files); err == nil && c.before != nil {
		err = c.before(ctx, t)
	}
	return convert, err
}

// by times a program on the case, from its start to its end.
func (c conversion) by(prepare setup) method {
	return func(ctx context.Context, t *trial) (m measurement, err error) {
		if t.content = c.input; c.input == nil {
			t.content = asCSV(variedCard)
		}
		if m.usage, err = t.runOnInput(ctx, prepare, ""); err != nil {
			return m, err
		}
		file, err := os.Open(t.output())
		if err != nil {
			return m, err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return m, err
		}
		m.bytes = t.stagedBytes + info.Size()
		output, want := io.Reader(file), c.want
		if want == nil {
			want = asResults(variedCard)
		}
		if c.decode != nil {
			if output, err = c.decode(file); err != nil {
				return m, err
			}
		}
		return m, want.compare(output, t.rows)
	}
}
