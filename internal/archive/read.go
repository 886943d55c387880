package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/chute/chute/internal/keys"
)

// ErrDamaged is the cause when a stored file is gone or wrong for good. A
// disk that may yet answer, or a key that may yet be given, is not that.
var ErrDamaged = errors.New("the archive is damaged")

// Damage marks an error as ErrDamaged, and keeps its text.
func Damage(err error) error { return damage{err} }

type damage struct{ error }

func (d damage) Unwrap() []error { return []error{d.error, ErrDamaged} }

// fromDisk reports whether reading failed, as opposed to what was read being wrong.
func fromDisk(err error) bool {
	_, ok := errors.AsType[*fs.PathError](err)
	return ok
}

// Content is the plain bytes of something stored.
type Content struct {
	*io.SectionReader
	io.Closer
}

// Read opens a stored file by its name. For an absent one the error is fs.ErrNotExist.
func (a *Archive) Read(name string) (*Content, error) {
	file, err := a.find(name)
	if err != nil {
		return nil, err
	}
	content, err := a.content(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Content{content, file}, nil
}

// Path is where a stored file is on disk.
func (a *Archive) Path(name string) string {
	if _, err := os.Stat(a.path(name + encryptedSuffix)); err == nil {
		name += encryptedSuffix
	}
	return a.path(name)
}

// stored is an open file as it is on disk.
type stored struct {
	*os.File
	info      fs.FileInfo
	encrypted bool
}

// find prefers the encrypted file, which is the newer if there are both. It asks
// for that twice, as it may take the plain one's place at any moment.
func (a *Archive) find(name string) (file stored, err error) {
	suffixes := []string{encryptedSuffix, "", encryptedSuffix}
	if a.keyFile.Path == "" {
		suffixes = suffixes[1:]
	}
	for _, suffix := range suffixes {
		if file.File, err = os.Open(a.path(name + suffix)); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return file, err
		}
		if file.info, err = file.Stat(); err != nil {
			return file, errors.Join(err, file.Close())
		}
		file.encrypted = suffix != ""
		return file, nil
	}
	return file, damage{&fs.PathError{Op: "open", Path: a.path(name), Err: errors.Unwrap(err)}}
}

// content is all of a file's plain bytes.
func (a *Archive) content(file stored) (*io.SectionReader, error) {
	if !file.encrypted {
		return io.NewSectionReader(file, 0, file.info.Size()), nil
	}
	ring, err := a.keyFile.Ring()
	if err != nil {
		return nil, err
	}
	plain, size, err := ring.Decrypt(file, file.info.Size())
	if lack, ok := errors.AsType[*keys.LackError](err); ok {
		return nil, a.explainLack(file.Name(), lack.ID)
	} else if err != nil {
		return nil, file.explain(err)
	}
	return io.NewSectionReader(&decrypted{file: file, plain: plain}, 0, size), nil
}

// explain tells an error of decrypting from one of the disk.
func (s stored) explain(err error) error {
	if fromDisk(err) {
		return err
	}
	return damage{fmt.Errorf("%s has been changed or cut short; restore it from a backup", s.Name())}
}

func (s stored) within(content *io.SectionReader, offset, size int64) (*io.SectionReader, error) {
	if content.Size()-offset < size {
		return nil, damage{fmt.Errorf("%s has been cut short; restore it from a backup", s.Name())}
	}
	return io.NewSectionReader(content, offset, size), nil
}

// ageChunk is how much age decrypts at a time.
const ageChunk = 64 << 10

// decrypted keeps the last chunk for short reads, since age allocates one for every call.
type decrypted struct {
	file  stored
	plain io.ReaderAt

	mu    sync.Mutex
	chunk []byte
	start int64
}

func (d *decrypted) ReadAt(into []byte, offset int64) (n int, err error) {
	if len(into) >= ageChunk {
		return d.read(into, offset)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for n < len(into) {
		at := offset + int64(n)
		if at < d.start || at >= d.start+int64(len(d.chunk)) {
			d.start, d.chunk = at-at%ageChunk, slices.Grow(d.chunk[:0], ageChunk)
			filled, err := d.read(d.chunk[:ageChunk], d.start)
			if d.chunk = d.chunk[:filled]; at >= d.start+int64(filled) {
				return n, err
			}
		}
		n += copy(into[n:], d.chunk[at-d.start:])
	}
	return n, nil
}

func (d *decrypted) read(into []byte, offset int64) (int, error) {
	n, err := d.plain.ReadAt(into, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		err = d.file.explain(err)
	}
	return n, err
}

const windowSize = 4 * ageChunk

// windowCache is the parts of volumes that were decrypted last. Small files are
// read in the order of taking, so neighbours share the cost of opening their volume.
type windowCache struct {
	mu     sync.Mutex
	recent [16]window
	next   int
}

type window struct {
	of    fs.FileInfo
	start int64
	plain []byte
}

func (w window) has(file stored, offset, size int64) bool {
	return w.of != nil && offset >= w.start && offset+size <= w.start+int64(len(w.plain)) &&
		w.of.Name() == file.info.Name() && os.SameFile(w.of, file.info) && w.of.Size() == file.info.Size() && w.of.ModTime().Equal(file.info.ModTime())
}

func (w window) section(offset, size int64) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(w.plain), offset-w.start, size)
}

func (a *Archive) throughWindow(file stored, offset, size int64) (*io.SectionReader, error) {
	ws := &a.windows
	ws.mu.Lock()
	recent := ws.recent
	ws.mu.Unlock()
	for _, w := range recent {
		if w.has(file, offset, size) {
			return w.section(offset, size), nil
		}
	}
	content, err := a.content(file)
	if err == nil {
		_, err = file.within(content, offset, size)
	}
	if err != nil {
		return nil, err
	}
	w := window{of: file.info, start: offset - offset%ageChunk}
	w.plain = make([]byte, min(content.Size(), max(w.start+windowSize, offset+size))-w.start)
	n, err := content.ReadAt(w.plain, w.start)
	// Damage further on is a matter for the files that it touches.
	if w.plain = w.plain[:n]; !w.has(file, offset, size) {
		return nil, err
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.recent[ws.next], ws.next = w, (ws.next+1)%len(ws.recent)
	return w.section(offset, size), nil
}
