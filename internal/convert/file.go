package convert

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/oklog/ulid/v2"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/folder/local"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// fileTarget is a file that is written. A regular one is written beside its place, and
// takes that place only when it is whole.
type fileTarget struct {
	out      *os.File
	path     string   // empty for a stream
	existing *os.File // what is added to, if anything
	size     int64    // of existing
	mode     string
	replaces bool // a regular file is there
	opened   bool
}

func openFile(path, mode string) (t *fileTarget, err error) {
	if path == "-" {
		return &fileTarget{out: os.Stdout}, nil
	}
	t = &fileTarget{path: path, mode: mode}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return t, t.create()
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		t.path = ""
		t.out, err = os.OpenFile(path, os.O_WRONLY, 0)
		return t, err
	}
	t.replaces = true
	if t.path, err = filepath.EvalSymlinks(path); err != nil {
		return nil, err
	}
	if t.size = info.Size(); t.size > 0 && mode != Replace {
		if t.existing, err = os.Open(t.path); err != nil {
			return nil, err
		}
	}
	if err = t.create(); err == nil {
		err = t.out.Chmod(info.Mode().Perm())
	}
	if err != nil {
		t.discard()
	}
	return t, err
}

func (t *fileTarget) create() (err error) {
	t.out, err = os.OpenFile(filepath.Join(filepath.Dir(t.path), ".chute-"+ulid.Make().String()+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("can't write %s: %w", t.path, cause.Err)
	}
	return err
}

// layout reads the fields of the file that is kept, if there is one.
func (t *fileTarget) layout(schema schemas.Schema) (record.Layout, error) {
	if t.existing == nil {
		return nil, nil
	}
	source, err := schema.Open(io.NewSectionReader(t.existing, 0, t.size), runctx.File{Name: filepath.Base(t.path), Size: t.size})
	if err != nil {
		return nil, fmt.Errorf("%s exists, but its fields can't be read (%w); say --mode replace, or name another file", t.path, err)
	}
	if len(source.Layout()) == 0 {
		return nil, nil
	}
	return source.Layout(), nil
}

func (t *fileTarget) open(d *flow.Delivery, to schemas.Target) (flow.Sink, error) {
	t.opened = true
	framing := to.Document()
	punctuation, extensible := framing.(schemas.Punctuation)
	switch {
	case t.existing == nil || !extensible && t.mode == DeleteAndAppend:
		return flow.NewDocument(d, framing, t.out)
	case !extensible:
		return nil, fmt.Errorf("%s exists, and records can't be added to a finished file of this kind; say --mode replace, or name another file", t.path)
	}
	body, err := t.endOfRecords(punctuation)
	if err != nil {
		return nil, err
	}
	if t.mode == DeleteAndAppend {
		return flow.NewDocument(d, framing, t.out)
	}
	if _, err := io.CopyN(t.out, t.existing, body); err != nil {
		return nil, err
	}
	joint := &joint{Writer: t.out, tail: punctuation.Tail}
	if body > int64(len(punctuation.Head)) {
		joint.between = punctuation.Between
	}
	joint.openLine = !punctuation.Binary && len(punctuation.Tail) == 0 && !bytes.ContainsAny(t.read(body-1, 1), "\r\n\x00")
	punctuation.Head = nil
	return flow.NewDocument(d, punctuation, joint)
}

// endOfRecords checks that the existing file is a document like the new one, and finds where records can be added.
func (t *fileTarget) endOfRecords(framing schemas.Punctuation) (int64, error) {
	head, tail := framing.Head, framing.Tail
	start := t.read(0, len(head)+1)
	title := bytes.TrimRight(head, "\r\n")
	rest, sameHead := bytes.CutPrefix(start, title)
	sameHead = sameHead && (len(title) == len(head) || len(rest) == 0 || rest[0] == '\r' || rest[0] == '\n')
	body := t.size - int64(len(tail))
	if !sameHead || body < 0 || !bytes.Equal(t.read(body, len(tail)), tail) {
		return 0, fmt.Errorf("%s exists, with other fields or in another form than this conversion writes; say --mode replace, or name another file", t.path)
	}
	return body, nil
}

// read returns what there is of the existing file at an offset. A failure shows as a mismatch.
func (t *fileTarget) read(offset int64, size int) []byte {
	part := make([]byte, size)
	n, _ := t.existing.ReadAt(part, offset)
	return part[:n]
}

// joint puts what belongs between a file's last record and the first new one, if there is a new one.
type joint struct {
	io.Writer
	between, tail []byte
	openLine      bool // the file lacks its last line end
	passed        bool
}

func (j *joint) Write(first []byte) (int, error) {
	if !j.passed && !bytes.Equal(first, j.tail) {
		between := j.between
		if at := bytes.IndexByte(first, '\n'); j.openLine && at > 0 {
			if between = first[at : at+1]; first[at-1] == '\r' {
				between = first[at-1 : at+1]
			}
		}
		if _, err := j.Writer.Write(between); err != nil {
			return 0, err
		}
	}
	j.passed = true
	return j.Writer.Write(first)
}

func (t *fileTarget) finish() error {
	if t.path == "" {
		return nil
	}
	return t.out.Sync()
}

func (t *fileTarget) commit() error {
	// A source with no fields makes no document, and so has nothing to add to one.
	if t.path == "" || !t.opened && t.existing != nil && t.mode == Append {
		return nil
	}
	if t.existing != nil {
		t.existing.Close()
	}
	if err := errors.Join(t.out.Sync(), t.out.Close()); err != nil {
		return err
	}
	if err := os.Rename(t.out.Name(), t.path); err != nil {
		return err
	}
	return local.SyncDir(filepath.Dir(t.path))
}

func (t *fileTarget) discard() {
	if t.existing != nil {
		t.existing.Close()
	}
	if t.path != "" && t.out != nil {
		t.out.Close()
		os.Remove(t.out.Name())
	}
}
