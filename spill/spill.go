// Package spill has the temporary file for what does not fit in memory.
package spill

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

const (
	// A short read decrypts a whole block, so blocks are small.
	blockSize  = 4 << 10
	sealedSize = blockSize + 16
	// Blocks go to and from the disk together.
	blocksAtOnce = 32
)

var buffers = sync.Pool{New: func() any { return new([blocksAtOnce * sealedSize]byte) }}

// File is appended to by one goroutine at a time. Between writes, any number may read it.
//
// An encrypted one is blocks of AES-256-GCM, under a random key that never leaves the process.
type File struct {
	file   *os.File
	cipher cipher.AEAD // nil if it is plain
	blocks int64       // on disk
	tail   []byte      // what follows them
	broken error       // a block's number is its nonce, so a failed write can't be repeated
}

// Create makes an empty file in dir, or in the system's temporary folder if that is empty.
func Create(dir, prefix string, encrypted bool) (f *File, err error) {
	f = &File{}
	if encrypted {
		key := make([]byte, 32)
		rand.Read(key)
		block, _ := aes.NewCipher(key) // the key's size is right
		if f.cipher, err = cipher.NewGCM(block); err != nil {
			return nil, err
		}
	}
	if f.file, err = os.CreateTemp(dir, prefix); err != nil {
		return nil, err
	}
	return f, nil
}

// Unlink takes the file's name away, so that a kill leaves nothing. Where that is refused, Close does it.
func (f *File) Unlink() { _ = os.Remove(f.file.Name()) }

// Write appends. After an error the file takes no more.
func (f *File) Write(data []byte) (int, error) {
	if f.cipher == nil {
		return f.file.Write(data)
	}
	buffer := buffers.Get().(*[blocksAtOnce * sealedSize]byte)
	defer buffers.Put(buffer)
	for rest := data; len(rest) > 0 && f.broken == nil; {
		var sealed []byte
		sealed, rest = f.seal(buffer[:0], rest)
		_, f.broken = f.file.Write(sealed)
	}
	if f.broken != nil {
		return 0, f.broken
	}
	return len(data), nil
}

// seal encrypts as many whole blocks as fit in the capacity of into.
func (f *File) seal(into, data []byte) (sealed, rest []byte) {
	var number nonce
	for len(data) > 0 && len(into) < cap(into) {
		block := data[:min(blockSize-len(f.tail), len(data))]
		if data = data[len(block):]; len(block) < blockSize {
			f.tail = append(f.tail, block...)
			block = f.tail
		}
		if len(block) == blockSize {
			into = f.cipher.Seal(into, number.of(f.blocks), block, nil)
			f.blocks, f.tail = f.blocks+1, f.tail[:0]
		}
	}
	return into, data
}

type nonce [12]byte

func (n *nonce) of(block int64) []byte {
	binary.BigEndian.PutUint64(n[:], uint64(block))
	return n[:]
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(into []byte, offset int64) (n int, err error) {
	if f.cipher == nil || offset < 0 {
		return f.file.ReadAt(into, offset)
	}
	onDisk := f.blocks * blockSize
	for n < len(into) && offset < onDisk {
		more, err := f.open(into[n:min(int64(len(into)), int64(n)+onDisk-offset)], offset)
		if n, offset = n+more, offset+int64(more); err != nil {
			return n, err
		}
	}
	if n < len(into) {
		n += copy(into[n:], f.tail[min(offset-onDisk, int64(len(f.tail))):])
	}
	if n < len(into) {
		return n, io.EOF
	}
	return n, nil
}

// open decrypts as much of into as one read of the disk gives.
func (f *File) open(into []byte, offset int64) (n int, err error) {
	buffer := buffers.Get().(*[blocksAtOnce * sealedSize]byte)
	defer buffers.Put(buffer)
	block, skip := offset/blockSize, int(offset%blockSize)
	sealed := buffer[:min(blocksAtOnce, (skip+len(into)+blockSize-1)/blockSize)*sealedSize]
	if _, err := f.file.ReadAt(sealed, block*sealedSize); errors.Is(err, io.EOF) {
		return 0, f.changed()
	} else if err != nil {
		return 0, err
	}
	for number := new(nonce); len(sealed) > 0; sealed, block, skip = sealed[sealedSize:], block+1, 0 {
		plain, err := f.cipher.Open(sealed[:0], number.of(block), sealed[:sealedSize], nil)
		if err != nil {
			return n, f.changed()
		}
		n += copy(into[n:], plain[skip:])
	}
	return n, nil
}

func (f *File) changed() error {
	return fmt.Errorf("the temporary file %s is not as it was written; check that disk", f.file.Name())
}

// Close frees the file.
func (f *File) Close() error {
	defer os.Remove(f.file.Name())
	return f.file.Close()
}
