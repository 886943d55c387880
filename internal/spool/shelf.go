package spool

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chute/chute/folder/local"
)

// Shelf is a folder of durable copies, for the parts that could not be prepared the same again.
type Shelf string

// Key names one part on a shelf.
type Key struct{ ID, Hash string }

func (s Shelf) path(key Key) string {
	return filepath.Join(string(s), key.ID+"+"+strings.ReplaceAll(key.Hash, ":", "-"))
}

// Put stores a part, which is durable when it returns.
func (s Shelf) Put(id string, p *Part) error {
	if err := p.spool.room(); err != nil {
		return err
	}
	content := io.MultiReader(&extentReader{p.spool.file, slices.Clone(p.extents)}, bytes.NewReader(p.buffer))
	file, err := os.CreateTemp(string(s), "unfinished-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), s.path(Key{id, p.Hash()})); err != nil {
		return err
	}
	return local.SyncDir(string(s))
}

// Has reports whether a part is stored.
func (s Shelf) Has(key Key) bool {
	_, err := os.Stat(s.path(key))
	return err == nil
}

// Get returns a stored part of count messages, in a spool that the caller
// closes. It returns none if the part is absent or damaged.
func (s Shelf) Get(key Key, count int64) (*Spool, *Part, error) {
	file, err := os.Open(s.path(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	spool := &Spool{file: file, shelved: true}
	part := spool.NewPart()
	size, err := io.Copy(&part.hash, file)
	if err != nil || part.Hash() != key.Hash {
		spool.Close()
		return nil, nil, err
	}
	part.extents, part.count = []extent{{0, size}}, count
	return spool, part, nil
}

// Remove drops a part. What it fails to remove, a later Sweep does.
func (s Shelf) Remove(key Key) { _ = os.Remove(s.path(key)) }

// Sweep makes the shelf if it is missing, and removes all but the wanted parts. No Put may be running.
func (s Shelf) Sweep(wanted func(Key) (bool, error)) error {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(string(s))
	for _, entry := range entries {
		id, hash, keep := strings.Cut(entry.Name(), "+")
		if keep {
			keep, err = wanted(Key{id, strings.ReplaceAll(hash, "-", ":")})
		}
		if !keep && err == nil {
			err = os.Remove(filepath.Join(string(s), entry.Name()))
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(err, local.SyncDir(filepath.Dir(string(s))))
}
