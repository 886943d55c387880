package xlsx

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
	"github.com/chute/chute/schemas/internal/xmlscan"
)

const (
	// maxDirectory bounds the zip's list of parts, which is held in memory. It has room for some 50,000.
	maxDirectory = 4 << 20
	maxNesting   = 256
	leastToken   = 4 << 20 // a low max_record is for rows, not for the XML around them
)

// container is the zip file that holds a workbook's parts, with what is left of the schema's limits.
type container struct {
	*schema
	parts            map[string]*zip.File // by partKey
	unpacked, memory int64                // spent so far
	opened           map[*zip.File]bool
}

// failedRead marks an error of the file itself, which is no fault of its data.
type failedRead struct{ error }

func (e failedRead) Unwrap() error { return e.error }

// storage is a file's bytes.
type storage struct {
	from    io.ReaderAt
	listing bool // what is read is the zip's directory
	listed  int
}

func (s *storage) ReadAt(p []byte, offset int64) (int, error) {
	if s.listed += len(p); s.listing && s.listed > maxDirectory {
		return 0, &record.Error{Problem: "the workbook has too many parts", Remedy: "have the sheet saved in a workbook of its own", Limit: true}
	}
	if offset < 0 {
		return 0, zip.ErrFormat
	}
	n, err := s.from.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		err = failedRead{fmt.Errorf("read the workbook: %w", err)}
	}
	return n, err
}

func (s *schema) openContainer(r io.Reader, size int64) (*container, error) {
	c := &container{schema: s, parts: map[string]*zip.File{}, opened: map[*zip.File]bool{}}
	from, random := r.(io.ReaderAt)
	if !random || size == 0 {
		content, err := io.ReadAll(io.LimitReader(r, s.maxMemory+1))
		if err != nil {
			return nil, fmt.Errorf("read the workbook: %w", err)
		}
		from, size = bytes.NewReader(content), int64(len(content))
		if err := c.hold(len(content), "its bytes from a pipe"); err != nil {
			return nil, err
		}
	}
	file := &storage{from: io.NewSectionReader(from, 0, size), listing: true}
	start := make([]byte, 64)
	n, err := file.ReadAt(start, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	// An old workbook can have a zip file inside it, so the start decides.
	if !bytes.HasPrefix(start, []byte("PK\x03\x04")) {
		return nil, refuseOther(file, start[:n])
	}
	archive, err := zip.NewReader(file, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no name is used as a path
		return nil, asDamage(err, "its zip directory")
	}
	file.listing = false
	archive.RegisterDecompressor(zip.Deflate, newInflater)
	for _, part := range archive.File {
		key := partKey(part.Name)
		if c.parts[key] != nil && !strings.HasSuffix(key, "/") {
			return nil, damaged("it has the part %s twice", record.Show(part.Name, false))
		}
		c.parts[key] = part
	}
	return c, nil
}

// partKey is what the spellings of a part's name have in common.
func partKey(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		name = plain
	}
	return strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "/"))
}

const saveAsXLSX = "have it saved as an Excel Workbook (.xlsx)"

func refuseProtected() error {
	return &record.Error{Problem: "the workbook is password-protected", Remedy: "have it saved without a password"}
}

// refuseOther says what a file is that is no zip file.
func refuseOther(file io.ReaderAt, start []byte) error {
	// Both an old workbook and an encrypted one are compound files. Their first streams' names tell them apart.
	const compound, sectorShiftAt, directoryAt = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", 30, 48
	switch {
	case len(start) == 0:
		return &record.Error{Problem: "the file is empty, so it is no workbook", Remedy: "have it sent again"}
	case bytes.HasPrefix(start, []byte(compound)) && len(start) >= directoryAt+4:
		directory := make([]byte, 4096)
		sector := int64(binary.LittleEndian.Uint32(start[directoryAt:]))
		if _, err := file.ReadAt(directory, (sector+1)<<(start[sectorShiftAt]&15)); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		names := bytes.ReplaceAll(directory, []byte{0}, nil)
		if bytes.Contains(names, []byte("Encrypt")) || bytes.Contains(names, []byte("DataSpaces")) {
			return refuseProtected()
		}
		return &record.Error{Problem: "the file is an old .xls workbook (Excel 97-2003), which chute does not read", Remedy: saveAsXLSX}
	case bytes.HasPrefix(bytes.TrimLeft(start, "\uFEFF \t\r\n"), []byte("<")):
		return &record.Error{Problem: "the file is HTML or XML, not an .xlsx workbook", Remedy: saveAsXLSX}
	}
	return &record.Error{Problem: "the file is not an .xlsx workbook", Remedy: "if it is text, read it as csv; otherwise " + saveAsXLSX}
}

func damaged(format string, args ...any) *record.Error {
	return &record.Error{Problem: "the workbook is damaged: " + fmt.Sprintf(format, args...), Remedy: "have it saved and sent again"}
}

// asDamage words an error that arose in the named place. Limits and failed reads stay what they are.
func asDamage(err error, place string) error {
	if _, failed := errors.AsType[failedRead](err); failed {
		return err
	}
	fault, isData := errors.AsType[*record.Error](err)
	switch {
	case !isData && errors.Is(err, zip.ErrChecksum):
		return damaged("%s fails its checksum", place)
	case !isData:
		return damaged("%s is cut off or can't be unpacked", place)
	case fault.Line == 0:
		return fault // not the scanner's, so worded already
	case text.IsTooLong(fault):
		fault.Line = 0 // of the XML, not of the sheet
		return fault
	}
	return damaged("in %s, %s", place, fault.Problem)
}

// hold counts memory that is kept while the workbook is open.
func (c *container) hold(size int, what string) error {
	if c.memory += int64(size); c.memory > c.maxMemory {
		return &record.Error{
			Problem: fmt.Sprintf("with %s, the workbook would take more than %s of memory", what, definition.Size(c.maxMemory)),
			Remedy:  "if that is right, raise the schema's `max_memory`", Limit: true,
		}
	}
	return nil
}

func (c *container) tooLarge() error {
	return &record.Error{
		Problem: "the workbook unpacks to more than " + definition.Size(c.maxUnpacked).String(),
		Remedy:  "if that is right, raise the schema's `max_unpacked`", Limit: true,
	}
}

// part is an XML document in the container. Its checksum is checked at its end.
type part struct {
	*xmlscan.Scanner
	io.Closer
}

// open reads a part up to its root's start.
func (c *container) open(name string) (part, error) {
	const encrypted = 1
	file := c.parts[name]
	switch {
	case file == nil:
		return part{}, damaged("it lacks the part %s", record.Show(name, false))
	case file.Flags&encrypted != 0:
		return part{}, refuseProtected()
	case c.opened[file]:
	// archive/zip fails a part that is longer than it claims, so the claim can be trusted.
	case file.UncompressedSize64 > uint64(c.maxUnpacked-c.unpacked):
		return part{}, c.tooLarge()
	default:
		c.opened[file], c.unpacked = true, c.unpacked+int64(file.UncompressedSize64)
	}
	content, err := file.Open()
	if err != nil {
		return part{}, err
	}
	scanner, err := xmlscan.Open(content, int64(file.UncompressedSize64), nil, xmlscan.Limits{Depth: maxNesting, Token: max(c.MaxRecord, leastToken)})
	if err == nil {
		_, err = scanner.Next()
	}
	return part{scanner, content}, err
}

// read visits the children of a part's root.
func (c *container) read(name string, visit func(p part) error) error {
	p, err := c.open(name)
	if err == nil {
		err = p.children(func() error { return visit(p) })
	}
	if err == nil {
		err = p.finish()
	}
	if err != nil {
		return asDamage(err, record.Show(name, false))
	}
	return nil
}

// child goes to the start of the next element within the open one, or else past that one's end.
func (p part) child() (found bool, err error) {
	for {
		if kind, err := p.Next(); kind != xmlscan.Text || err != nil {
			return kind == xmlscan.Start && err == nil, err
		}
	}
}

// children visits the start of each element within the open one, and passes over what visit leaves of it.
func (p part) children(visit func() error) error {
	for depth := p.Depth(); ; {
		found, err := p.child()
		if found {
			err = visit()
		}
		if err == nil && p.Depth() > depth {
			err = p.Skip()
		}
		if err != nil || !found {
			return err
		}
	}
}

// attr is a copy of an attribute's value, or empty.
func (p part) attr(name string) string {
	value, _ := p.Attr(name)
	return strings.Clone(value)
}

// finish follows the root's end.
func (p part) finish() error {
	if _, err := p.Next(); !errors.Is(err, io.EOF) {
		return err
	}
	return p.Close()
}

// Small workbooks come by the thousand, so the tables of decompression are reused.
var inflaters = sync.Pool{New: func() any { return flate.NewReader(bytes.NewReader(nil)) }}

type inflater struct{ io.ReadCloser }

func newInflater(packed io.Reader) io.ReadCloser {
	r := inflaters.Get().(io.ReadCloser)
	_ = r.(flate.Resetter).Reset(packed, nil) // fails only with a dictionary
	return &inflater{r}
}

func (i *inflater) Close() error {
	if i.ReadCloser != nil {
		inflaters.Put(i.ReadCloser)
		i.ReadCloser = nil
	}
	return nil
}
