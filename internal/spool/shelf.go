package spool

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/chute/chute/internal/archive"
)

// Shelf has durable copies of the parts that could not be prepared the same again.
//
// Each Put makes a copy of its own, ID+HASH/OWNER.RANDOM, and any copy will do for
// reading. So a daemon that has lost its run to another can only take back what it put.
type Shelf struct{ archive *archive.Archive }

// NewShelf returns the shelf in an archive.
func NewShelf(in *archive.Archive) Shelf { return Shelf{in} }

// Key names one part on a shelf.
type Key struct {
	ID, Hash string
	copy     string // which one, in a key that Put gave
}

func (k Key) folder() string {
	return path.Join(archive.Kept, k.ID+"+"+strings.ReplaceAll(k.Hash, ":", "-"))
}

func keyOf(name string) Key {
	id, hash, _ := strings.Cut(path.Base(path.Dir(name)), "+")
	return Key{id, strings.ReplaceAll(hash, "-", ":"), path.Base(name)}
}

// Put stores a copy of a part, which is durable when it returns. Its key is for Withdraw, also after an error.
func (s Shelf) Put(id string, p *Part) (Key, error) {
	key := Key{id, p.Hash(), s.archive.Owner() + "." + rand.Text()}
	draft, err := s.archive.Draft(path.Join(key.folder(), key.copy))
	if err != nil {
		return key, err
	}
	defer draft.Discard()
	content := io.MultiReader(&extentReader{p.spool.file, slices.Clone(p.extents)}, bytes.NewReader(p.buffer))
	if _, err := io.Copy(draft, content); err != nil {
		return key, err
	}
	return key, draft.Save()
}

// Has reports whether a part is stored.
func (s Shelf) Has(key Key) bool {
	for _, err := range s.archive.List(key.folder()) {
		return err == nil
	}
	return false
}

// Get returns a stored part of count messages, in a spool that the caller
// closes. It returns none if the part is absent or damaged.
func (s Shelf) Get(key Key, count int64) (*Spool, *Part, error) {
	for file, err := range s.archive.List(key.folder()) {
		var part *Part
		if err == nil {
			part, err = s.read(file.Name, key.Hash)
		}
		if part != nil {
			part.count = count
			return part.spool, part, nil
		}
		if err != nil && !errors.Is(err, archive.ErrDamaged) {
			return nil, nil, err
		}
	}
	return nil, nil, nil
}

func (s Shelf) read(name, hash string) (*Part, error) {
	content, err := s.archive.Read(name)
	if err != nil {
		return nil, err
	}
	part := (&Spool{file: content}).NewPart()
	size, err := io.Copy(&part.hash, content)
	if err != nil || part.Hash() != hash {
		part.spool.Close()
		return nil, err
	}
	part.extents = []extent{{0, size}}
	return part, nil
}

// Withdraw drops the one copy that Put made. What it fails to remove, a later Sweep does.
func (s Shelf) Withdraw(key Key) { _ = s.archive.Remove(path.Join(key.folder(), key.copy)) }

// Remove drops every copy of parts whose deliveries the ledger has ended. What it fails to remove, a later Sweep does.
func (s Shelf) Remove(keys ...Key) {
	// Most projects keep nothing, and on a shared mount each name would be a round trip.
	if len(keys) > 1 && s.archive.IsEmpty(archive.Kept) {
		return
	}
	for _, key := range keys {
		for file, err := range s.archive.List(key.folder()) {
			if err == nil {
				_ = s.archive.Remove(file.Name)
			}
		}
	}
}

// Sweep removes copies that are not wanted. A young one may be about to be, so
// it stays, unless this daemon made it and is only starting.
func (s Shelf) Sweep(starting bool, wanted func(Key) (bool, error)) error {
	for file, err := range s.archive.List(archive.Kept) {
		if err != nil {
			return err
		}
		key := keyOf(file.Name)
		leftOver := starting && strings.HasPrefix(key.copy, s.archive.Owner()+".")
		if !leftOver && time.Since(file.Modified) < archive.AbandonedAfter {
			continue
		}
		keep, err := wanted(key)
		if !keep && err == nil {
			err = s.archive.Remove(file.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
