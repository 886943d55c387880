package suite

import (
	"archive/zip"
	"bytes"
	"cmp"
	"slices"

	"github.com/chute/chute/internal/changes"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/schemas"
)

// messageSeparator stands between a queue's messages, but for JSON, where each has a line.
const messageSeparator = "\n--- next message ---\n"

// file is what one file of expected should be.
type file struct {
	*flow.Delivery // nil for an outcomeFile
	flow           *flow.Flow
	content        []byte
}

func (f *file) isJSONQueue() bool { return f.Queue.Subject != "" && f.Schema().Format() == "json" }

func (f *file) extension() string {
	if f.isJSONQueue() || changes.IsTable(f.Delivery) {
		return "ndjson"
	}
	return cmp.Or(map[string]string{"fixed": "txt", "copybook": "dat"}[f.Schema().Format()], f.Schema().Format())
}

func (f *file) sensitive() changes.Sensitive {
	names := changes.Sensitive{}
	names.Add(f.Layout())
	names.Add(f.Schema().Layout())
	return names
}

func (f *file) sink(p *project.Project) flow.Sink {
	if changes.IsTable(f.Delivery) {
		return tableSink{file: f}
	}
	return changes.NewSink(p, f.Delivery, func(message []byte) error {
		if f.Queue.Subject != "" && !f.isJSONQueue() && len(f.content) > 0 {
			f.content = append(f.content, messageSeparator...)
		}
		if f.content = append(f.content, message...); f.isJSONQueue() {
			f.content = append(f.content, '\n')
		}
		return nil
	})
}

// tableSink writes what a table is asked to do, as a line of JSON for each record.
type tableSink struct {
	changes.Discard
	*file
}

func (s tableSink) Watch(rows []flow.Written, _ schemas.Records) error {
	for _, written := range rows {
		s.content = changes.AppendJSON(s.content, append(changes.Stamp(written), changes.Spread(s.Layout(), written.Row)...))
	}
	return nil
}

// equals passes over how a workbook is compressed, which can change with chute's version.
func (f *file) equals(expected []byte) bool {
	if bytes.Equal(f.content, expected) {
		return true
	}
	return f.Delivery != nil && f.Schema().Format() == "xlsx" && slices.EqualFunc(f.documents(f.content), f.documents(expected), sameParts)
}

func (f *file) documents(content []byte) [][]byte {
	if f.Queue.Subject == "" {
		return [][]byte{content}
	} else if f.isJSONQueue() {
		return bytes.Split(bytes.TrimSpace(content), []byte("\n"))
	}
	return bytes.Split(content, []byte(messageSeparator))
}

func sameParts(a, b []byte) bool {
	first, errA := zip.NewReader(bytes.NewReader(a), int64(len(a)))
	second, errB := zip.NewReader(bytes.NewReader(b), int64(len(b)))
	return errA == nil && errB == nil && slices.EqualFunc(first.File, second.File, func(a, b *zip.File) bool {
		return a.Name == b.Name && a.CRC32 == b.CRC32 && a.UncompressedSize64 == b.UncompressedSize64
	})
}
