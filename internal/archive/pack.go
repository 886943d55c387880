package archive

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strconv"
	"sync"

	"github.com/dustin/go-humanize"

	runctx "github.com/chute/chute/context"
)

const (
	chunkSize      = 256 << 10 // small enough to stay in the processor's cache
	chunksInFlight = 8
	writeBackEvery = 2 << 20
)

// ErrFull is the cause when a file would eat into the reserve of free space.
var ErrFull = errors.New("the archive's disk is too full")

var (
	zeros  [tarEnd]byte
	chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}
)

// Pack is files that share a sync. It implements trigger.Pack, for one goroutine.
type Pack struct {
	archive *Archive
	volume  *volume      // chosen for the first file
	pending bytes.Buffer // not yet in the volume, so that small files share a write
	free    uint64       // on the disk, as last measured, less what was added since
}

// NewPack begins a pack. It ends with Seal or Discard.
func (a *Archive) NewPack() (*Pack, error) {
	free, _, err := a.Free()
	if err != nil {
		return nil, err
	}
	return &Pack{archive: a, free: free}, nil
}

// Add copies content, which must end after file.Size bytes, and returns where
// it will be and its SHA-256 in hex. After an error the pack is as it was before.
func (p *Pack) Add(file runctx.File, content io.Reader) (location, sum string, err error) {
	if err = p.claim(file.Size); err == nil && p.volume == nil {
		p.volume, err = p.archive.volumeFor(file.Size)
	}
	if err == nil && int64(p.pending.Len())+file.Size > chunkSize {
		err = p.flush()
	}
	if err != nil {
		return "", "", err
	}
	end, pending := p.volume.end, p.pending.Len()
	digest := sha256.New()
	offset, err := p.append(file, content, digest)
	if err != nil {
		p.pending.Truncate(pending)
		return "", "", errors.Join(err, p.volume.cut(end))
	}
	return p.volume.name + "@" + strconv.FormatInt(offset, 10), hex.EncodeToString(digest.Sum(nil)), nil
}

func spaceFor(size int64) uint64 { return uint64(size) + 4*tarBlock }

// claim counts a file against the disk's free space.
func (p *Pack) claim(size int64) error {
	err := p.Fits(size)
	if err == nil {
		p.free -= spaceFor(size)
	}
	return err
}

// Fits gives ErrFull if a file of this size would be refused.
func (p *Pack) Fits(size int64) error {
	need := spaceFor(size)
	if p.free < need+p.archive.reserve || size > chunkSize {
		free, _, err := p.archive.Free()
		if err != nil {
			return err
		}
		p.free = free - min(free, uint64(p.pending.Len()))
	}
	if p.free < need+p.archive.reserve {
		return fmt.Errorf("%w: %s has %s free, the file needs %s, and %s must stay free; make room there",
			ErrFull, p.archive.dir, humanize.IBytes(p.free), humanize.IBytes(need), humanize.IBytes(p.archive.reserve))
	}
	return nil
}

func (p *Pack) append(file runctx.File, content io.Reader, digest hash.Hash) (offset int64, err error) {
	// The GNU format takes any size, date and name, even one that is not UTF-8.
	header := tar.Header{Name: file.Path(), Size: file.Size, Mode: fileMode, ModTime: file.Modified, Format: tar.FormatGNU}
	if err := tar.NewWriter(&p.pending).WriteHeader(&header); err != nil {
		return 0, err
	}
	offset = p.volume.end + int64(p.pending.Len())
	if file.Size <= chunkSize {
		p.pending.Grow(int(file.Size))
		body := p.pending.AvailableBuffer()[:file.Size]
		_, err = io.ReadFull(content, body)
		digest.Write(body)
		p.pending.Write(body)
	} else if err = p.flush(); err == nil {
		err = p.stream(content, file.Size, digest)
	}
	if err == nil {
		err = expectEnd(content)
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the file is shorter than its listed size: %w", io.ErrUnexpectedEOF)
	}
	p.pending.Write(zeros[:-file.Size&(tarBlock-1)])
	return offset, err
}

// stream copies a large file while another goroutine hashes it and the disk
// stores it, so that the three take as long as the slowest.
func (p *Pack) stream(content io.Reader, size int64, digest hash.Hash) error {
	idle, filled := make(chan []byte, chunksInFlight), make(chan []byte, chunksInFlight)
	for range chunksInFlight {
		chunk := chunks.Get().(*[chunkSize]byte)
		defer chunks.Put(chunk)
		idle <- chunk[:]
	}
	var hashing sync.WaitGroup
	hashing.Go(func() {
		for chunk := range filled {
			digest.Write(chunk)
			idle <- chunk
		}
	})
	defer hashing.Wait()
	defer close(filled)

	for stored, end := p.volume.end, p.volume.end+size; p.volume.end < end; {
		chunk := (<-idle)[:min(chunkSize, end-p.volume.end)]
		if _, err := io.ReadFull(content, chunk); err != nil {
			return err
		}
		filled <- chunk
		if err := p.volume.write(chunk); err != nil {
			return err
		}
		if whole := p.volume.end - p.volume.end%writeBackEvery; whole > stored {
			startWriteBack(p.volume.file, stored, whole-stored)
			stored = whole
		}
	}
	return nil
}

// expectEnd gives a source the chance to say that its last bytes were not to be trusted.
func expectEnd(content io.Reader) error {
	switch _, err := io.ReadFull(content, make([]byte, 1)); {
	case err == nil:
		return errors.New("the file is longer than its listed size")
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}

func (p *Pack) flush() error {
	err := p.volume.write(p.pending.Bytes())
	if err == nil {
		p.pending.Reset()
	}
	return err
}

// Seal makes the pack's files durable. After an error the pack is discarded.
func (p *Pack) Seal() error {
	if p.volume == nil {
		return nil
	}
	p.pending.Write(zeros[:])
	err := p.flush()
	if err == nil {
		err = p.archive.seal(p.volume)
	}
	if err != nil {
		p.Discard()
		return fmt.Errorf("seal a pack of the archive: %w", err)
	}
	p.volume = nil
	return nil
}

// Discard drops a pack, unless it is sealed.
func (p *Pack) Discard() {
	if p.volume != nil {
		p.volume.discard()
		p.volume = nil
	}
}
