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
	"sync"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/internal/keys"
)

const (
	chunkSize      = 256 << 10 // small enough to stay in the processor's cache
	chunksInFlight = 8
	// What was encrypted can't be taken back, so a file that might break off is read whole first, or else begins a volume.
	encryptWholeUpTo = 1 << 20
)

var (
	zeros  [tarEnd]byte
	chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}
)

// Pack is files that share a sync. It implements trigger.Pack, for one goroutine.
type Pack struct {
	room
	key      keys.Key
	volume   volume       // chosen for the first file
	finished []volume     // those before it
	pending  bytes.Buffer // not yet in the volume, so that small files share a write
}

// NewPack begins a pack. It ends with Seal or Discard.
func (a *Archive) NewPack() (*Pack, error) {
	key, err := a.writingKey()
	if err != nil {
		return nil, err
	}
	return &Pack{room: room{archive: a}, key: key}, nil
}

// Add copies content, which must end after file.Size bytes, and returns where
// it will be and its SHA-256 in hex. After an error the pack is as it was before.
func (p *Pack) Add(file runctx.File, content io.Reader) (location, sum string, err error) {
	p.promise(file.Size)
	defer p.promise(0)
	if err := p.claim(file.Size); err != nil {
		return "", "", err
	}
	if err := p.readyVolume(file.Size); err != nil {
		return "", "", err
	}
	name, end := p.volume.place()
	pending, digest := p.pending.Len(), sha256.New()
	offset := end + int64(pending)
	header, err := p.append(file, content, digest)
	if err != nil {
		p.pending.Truncate(pending)
		return "", "", errors.Join(err, p.takeBack(end))
	}
	return locate(name, offset+header), hex.EncodeToString(digest.Sum(nil)), nil
}

func (p *Pack) encrypts() bool { return p.key.ID != "" }

func (p *Pack) streams(size int64) bool {
	return size > encryptWholeUpTo || size > chunkSize && !p.encrypts()
}

func (p *Pack) readyVolume(size int64) error {
	if p.encrypts() && p.streams(size) {
		if err := p.finishVolume(); err != nil {
			return err
		}
	}
	switch {
	case p.volume != nil && int64(p.pending.Len())+size > chunkSize:
		return p.flush()
	case p.volume != nil:
		return nil
	case p.encrypts():
		return p.begin(p.archive.newAgeTar(p.key))
	default:
		return p.begin(p.archive.plainTarFor(size))
	}
}

func (p *Pack) begin(v volume, err error) error {
	if err == nil {
		p.volume = v
	}
	return err
}

func (p *Pack) takeBack(end int64) error {
	if plain, ok := p.volume.(*plainTar); ok {
		return plain.cut(end)
	}
	if end == 0 && p.pending.Len() == 0 {
		p.volume.discard()
		p.volume = nil
	}
	return nil
}

// append returns the size of the file's header.
func (p *Pack) append(file runctx.File, content io.Reader, digest hash.Hash) (headerSize int64, err error) {
	before := p.pending.Len()
	// The GNU format takes any size, date and name, even one that is not UTF-8.
	header := tar.Header{Name: file.Path(), Size: file.Size, Mode: fileMode, ModTime: file.Modified, Format: tar.FormatGNU}
	if err := tar.NewWriter(&p.pending).WriteHeader(&header); err != nil {
		return 0, err
	}
	headerSize = int64(p.pending.Len() - before)
	if !p.streams(file.Size) {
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
	return headerSize, err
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

	for left := size; left > 0; {
		chunk := (<-idle)[:min(chunkSize, left)]
		if _, err := io.ReadFull(content, chunk); err != nil {
			return err
		}
		filled <- chunk
		if err := p.volume.write(chunk); err != nil {
			return err
		}
		left -= int64(len(chunk))
		p.promise(left)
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

func (p *Pack) finishVolume() error {
	if p.volume == nil {
		return nil
	}
	p.pending.Write(zeros[:])
	err := p.flush()
	if err == nil {
		err = p.volume.finish()
	}
	if err == nil {
		p.volume, p.finished = nil, append(p.finished, p.volume)
	}
	return err
}

// Seal makes the pack's files durable. After an error the pack is discarded.
func (p *Pack) Seal() error {
	err := p.finishVolume()
	for err == nil && len(p.finished) > 0 {
		if err = p.finished[0].seal(); err == nil {
			p.finished = p.finished[1:]
		}
	}
	if err != nil {
		p.Discard()
		return fmt.Errorf("seal a pack of the archive: %w", err)
	}
	return nil
}

// Discard drops a pack, unless it is sealed.
func (p *Pack) Discard() {
	if p.volume != nil {
		p.volume.discard()
	}
	for _, v := range p.finished {
		v.discard()
	}
	p.volume, p.finished = nil, nil
}
