package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/oklog/ulid/v2"

	"github.com/chute/chute/folder/local"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/schemas"
)

// What convert does with a file that exists.
const (
	modeAppend  = "append"
	modeReplace = "replace"
	modeDelete  = "delete-and-append" // keeps the header, and so insists on the same fields
)

var modes = []string{modeAppend, modeReplace, modeDelete}

// target is convert's OUT. A regular file is written beside its place, and
// takes that place only when it is whole.
type target struct {
	out      *os.File
	path     string   // empty for a stream
	existing *os.File // what is added to, if anything
	size     int64    // of existing
	mode     string
	opened   bool
}

func openTarget(path string, o convertOptions) (t *target, err error) {
	if path == "-" {
		return &target{out: os.Stdout}, nil
	}
	t = &target{path: path, mode: o.mode}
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
	case o.mode == modeAppend && o.auto == "duplicate":
		return nil, fmt.Errorf("%s exists, and --auto duplicate would give it a new layout; say --mode replace", path)
	}
	if t.path, err = filepath.EvalSymlinks(path); err != nil {
		return nil, err
	}
	if t.size = info.Size(); t.size > 0 && o.mode != modeReplace {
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

func (t *target) create() (err error) {
	t.out, err = os.OpenFile(filepath.Join(filepath.Dir(t.path), ".chute-"+ulid.Make().String()+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("can't write %s: %w", t.path, cause.Err)
	}
	return err
}

func (t *target) open(d *flow.Delivery) (flow.Sink, error) {
	t.opened = true
	framing := d.Target().Document()
	if t.existing == nil {
		return flow.NewDocument(t.out, framing, false, false), nil
	}
	body, err := t.endOfRecords(framing)
	if err != nil || t.mode == modeDelete {
		return flow.NewDocument(t.out, framing, false, false), err
	}
	if _, err := io.CopyN(t.out, t.existing, body); err != nil {
		return nil, err
	}
	var out io.Writer = t.out
	if last := t.read(body-1, 1); len(framing.Tail) == 0 && !bytes.ContainsAny(last, "\r\n\x00") {
		out = &lineEnder{Writer: t.out}
	}
	return flow.NewDocument(out, framing, true, body > int64(len(framing.Head))), nil
}

// endOfRecords checks that the existing file is a document like the new one, and finds where records can be added.
func (t *target) endOfRecords(framing schemas.Framing) (int64, error) {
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
func (t *target) read(offset int64, size int) []byte {
	part := make([]byte, size)
	n, _ := t.existing.ReadAt(part, offset)
	return part[:n]
}

// lineEnder ends a file's last line before more lines are added, the way that those end.
type lineEnder struct {
	io.Writer
	done bool
}

func (w *lineEnder) Write(lines []byte) (int, error) {
	if at := bytes.IndexByte(lines, '\n'); !w.done && at > 0 {
		lineEnd := "\n"
		if lines[at-1] == '\r' {
			lineEnd = "\r\n"
		}
		if _, err := io.WriteString(w.Writer, lineEnd); err != nil {
			return 0, err
		}
	}
	w.done = true
	return w.Writer.Write(lines)
}

func (t *target) commit() error {
	// A source with no fields makes no document, and so has nothing to add to one.
	if t.path == "" || !t.opened && t.existing != nil && t.mode == modeAppend {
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

func (t *target) discard() {
	if t.existing != nil {
		t.existing.Close()
	}
	if t.path != "" && t.out != nil {
		t.out.Close()
		os.Remove(t.out.Name())
	}
}
