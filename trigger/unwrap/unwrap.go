// Package unwrap turns a file as it arrived into the plain files inside it. It
// takes off OpenPGP, gzip and zip.
//
// Each wrapping is taken off whole, and its checksums and signatures are
// checked, before anything looks at what it held.
package unwrap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/chute/chute/record"
)

// HeadSize is how many of a file's first bytes IsWrapped needs.
const HeadSize = 64

const (
	bufferSize = 64 << 10
	sendAgain  = "have the file sent again"
)

// Scratch keeps bytes while a file is unwrapped. Writes go to its end.
type Scratch interface {
	io.Writer
	io.ReaderAt
	Size() int64
}

// Plain is a file with nothing left to take off.
type Plain struct {
	Name    string // never a path
	Member  string // where it was in a zip, for people to read; or empty
	Signer  string // whose signature was checked; or empty
	Content *io.SectionReader
	// AsArrived is true of a file that only looked wrapped, as a workbook does.
	AsArrived bool
}

// IsWrapped tells from a file's name and first bytes whether it needs Unwrap.
func (s Settings) IsWrapped(name string, head []byte) bool {
	return s.keys != nil || IsGzip(head) || s.isZip(name, head) || looksLikePGP(name, head)
}

// Unwrap returns all of a file's plain files, in order, or none. They can be
// read for as long as scratch and content can. A *record.Error is the file's
// own fault; any other error is the machine's, and may pass.
func (s Settings) Unwrap(ctx context.Context, name string, content *io.SectionReader, scratch Scratch) ([]Plain, error) {
	j := &job{Settings: s, ctx: ctx, scratch: scratch, written: map[int]int64{}, buffer: make([]byte, bufferSize)}
	file, err := Plain{Name: name, Content: j.watch(content, 0, content.Size())}, error(nil)
	if s.keys == nil {
		err = j.open(file, 0)
	} else if file, err = j.decrypt(file); err == nil {
		err = j.open(file, 1)
	}
	if j.trouble != nil {
		return nil, j.trouble
	}
	if err != nil {
		return nil, err
	}
	return j.plain, nil
}

// job is the unwrapping of one file.
type job struct {
	Settings
	ctx     context.Context
	scratch Scratch
	buffer  []byte
	// trouble is a failure of the machine. The libraries would pass it off as damage.
	trouble error

	plain     []Plain
	plainSize int64
	written   map[int]int64 // by depth
	members   int
}

// open adds the plain files of one that is inside depth wrappings.
func (j *job) open(file Plain, depth int) error {
	head := headOf(file.Content)
	switch {
	case IsGzip(head):
		content, err := j.keep(Gunzip(fromStart(file.Content)), depth+1)
		if err != nil {
			return inMember(file, err)
		}
		file.Name, file.Content = trimExtension(file.Name, gzipExtensions), content
		return j.open(file, depth+1)
	case j.isZip(file.Name, head):
		return j.unzip(file, depth+1)
	case looksLikePGP(file.Name, head) && depth == 0:
		return refuse("it is an OpenPGP file, and the trigger has no `decrypt`", "add decrypt: {key_file: ..., signed_by: ...}")
	case looksLikePGP(file.Name, head):
		return inMember(file, refuse("it is an OpenPGP file inside another wrapping", encryptLast))
	}
	return j.accept(file)
}

func (j *job) accept(file Plain) error {
	if j.plainSize += file.Content.Size(); j.plainSize > int64(*j.Limits.Size) {
		return j.tooLarge()
	}
	file.AsArrived = len(j.written) == 0
	j.plain = append(j.plain, file)
	return nil
}

// keep copies what a wrapping holds to the scratch.
func (j *job) keep(content io.Reader, depth int) (*io.SectionReader, error) {
	if depth > *j.Limits.Depth {
		return nil, pastLimit(fmt.Sprintf("it has more than %d wrappings inside each other", *j.Limits.Depth), "depth")
	}
	start := j.scratch.Size()
	size, err := io.CopyBuffer(scratchWriter{j}, io.LimitReader(content, j.room(depth)+1), j.buffer)
	if j.written[depth] += size; j.room(depth) < 0 {
		return nil, j.tooLarge()
	}
	return j.watch(j.scratch, start, size), err
}

// room is how many more bytes may come out at a depth.
func (j *job) room(depth int) int64 { return int64(*j.Limits.Size) - j.written[depth] }

func (j *job) tooLarge() error {
	return pastLimit(fmt.Sprintf("it unpacks to more than %s", j.Limits.Size), "size")
}

// note remembers an error of the machine, or the end of the context.
func (j *job) note(err error) error {
	if err == nil {
		err = j.ctx.Err()
	}
	if err != nil && j.trouble == nil && !errors.Is(err, io.EOF) {
		j.trouble = err
	}
	return err
}

type scratchWriter struct{ *job }

func (w scratchWriter) Write(p []byte) (int, error) {
	n, err := w.scratch.Write(p)
	return n, w.note(err)
}

type watchedReader struct {
	*job
	from io.ReaderAt
}

func (r watchedReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.from.ReadAt(p, offset)
	return n, r.note(err)
}

func (j *job) watch(from io.ReaderAt, start, size int64) *io.SectionReader {
	return io.NewSectionReader(watchedReader{j, from}, start, size)
}

func fromStart(content *io.SectionReader) io.Reader {
	return io.NewSectionReader(content, 0, content.Size())
}

func headOf(content *io.SectionReader) []byte {
	head := make([]byte, HeadSize)
	n, _ := content.ReadAt(head, 0) // a watchedReader keeps the error
	return head[:n]
}

// onlyPadding reads to the end, and reports whether there was only what
// editors and fixed-block systems add to a file.
func onlyPadding(rest io.Reader) bool {
	for buffer := make([]byte, 4<<10); ; {
		n, err := rest.Read(buffer)
		if len(bytes.Trim(buffer[:n], "\x00\x1a \t\r\n")) > 0 {
			return false
		}
		if err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

func hasExtension(name string, extensions []string) bool {
	extension := path.Ext(name)
	return len(extension) < len(name) && slices.ContainsFunc(extensions, func(e string) bool { return strings.EqualFold(e, extension) })
}

func trimExtension(name string, extensions []string) string {
	if hasExtension(name, extensions) {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

func refuse(problem, remedy string) error { return &record.Error{Problem: problem, Remedy: remedy} }

func pastLimit(problem, limit string) error {
	return &record.Error{Problem: problem, Remedy: "if that is right, raise the trigger's unpack_limits." + limit, Limit: true}
}

// inMember says which member of a zip an error is about, if any.
func inMember(file Plain, err error) error {
	fault := *record.AsError(err)
	if file.Member != "" && !fault.Limit {
		fault.Problem = "member " + record.Safe(file.Member) + ": " + fault.Problem
	}
	return &fault
}

// orRefuse puts a refusal in the place of a library's error.
func orRefuse(err error, problem, remedy string) error {
	if _, ours := errors.AsType[*record.Error](err); ours || err == nil {
		return err
	}
	return refuse(problem, remedy)
}
