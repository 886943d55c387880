package xlsx

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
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
