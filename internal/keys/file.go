// Package keys reads a file of age identities, and encrypts and decrypts with them.
package keys

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"filippo.io/age"

	"github.com/chute/chute/folder/local"
)

// Key is one age identity.
type Key struct {
	// ID names the key without giving away its public half, with which anyone could write files for it.
	ID string

	identity  age.Identity
	recipient age.Recipient
}

func newKey(identity age.Identity) Key {
	key := Key{identity: identity}
	switch identity := identity.(type) {
	case *age.X25519Identity:
		key.recipient = identity.Recipient()
	case *age.HybridIdentity:
		key.recipient = identity.Recipient()
	}
	sum := sha256.Sum256(fmt.Append(nil, key.recipient))
	key.ID = hex.EncodeToString(sum[:idLength/2])
	return key
}

const idLength = 16

// Ring is the keys of a file, oldest first.
type Ring []Key

// Find returns the key with the given id.
func (r Ring) Find(id string) (Key, bool) {
	if i := slices.IndexFunc(r, func(key Key) bool { return key.ID == id }); i >= 0 {
		return r[i], true
	}
	return Key{}, false
}

// File is a key file, which is read again when it changes. It is safe for concurrent use.
type File struct {
	Path string // empty for a project that has no keys

	mu      sync.Mutex
	content []byte
	ring    Ring
}

// Ring returns the keys that the file has now: at least one, unless there is no Path.
func (f *File) Ring() (Ring, error) {
	if f.Path == "" {
		return nil, nil
	}
	content, err := readPrivate(f.Path)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ring != nil && bytes.Equal(content, f.content) {
		return f.ring, nil
	}
	identities, err := age.ParseIdentities(bytes.NewReader(content))
	if err != nil { // its text may quote a secret
		return nil, fmt.Errorf("the key file %s is not a list of age keys: it needs a line that begins with AGE-SECRET-KEY-, "+
			"and no others but comments; restore it from your copy", f.Path)
	}
	f.content, f.ring = content, nil
	for _, identity := range identities {
		f.ring = append(f.ring, newKey(identity))
	}
	return f.ring, nil
}

func readPrivate(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the key file %s is missing; put it back, or if nothing is encrypted yet, make one with: chute keys new", path)
	case err != nil:
		return nil, fmt.Errorf("read the key file: %w", err)
	case !info.Mode().IsRegular() || info.Size() > 1<<20:
		return nil, fmt.Errorf("%s is not a key file; correct archive.key_file", path)
	case exposed(path, info):
		return nil, fmt.Errorf("the key file %s is open to other users (mode %04o); close it with: chmod 600 %[1]s", path, info.Mode().Perm())
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the key file: %w", err)
	}
	return content, nil
}

// Create makes a file with one new key. It never replaces one.
func Create(path string) (Key, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return Key{}, fmt.Errorf("%s is there already; give it another key with: chute keys add", path)
	} else if err != nil {
		return Key{}, err
	}
	key, err := appendKey(file, "")
	if err = errors.Join(err, file.Close(), local.SyncDir(filepath.Dir(path))); err != nil {
		return Key{}, errors.Join(err, os.Remove(path))
	}
	return key, nil
}

// Add puts a new key at the end of a file, in place, so that it keeps its owner and mode.
func Add(path string) (Key, error) {
	before := File{Path: path}
	if _, err := before.Ring(); err != nil {
		return Key{}, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return Key{}, fmt.Errorf("%w; name the file that this one is copied from: chute keys add FILE", err)
	}
	defer file.Close()
	key, err := appendKey(file, "\n")
	if err != nil {
		return Key{}, errors.Join(err, os.Truncate(path, int64(len(before.content))))
	}
	return key, nil
}

func appendKey(file *os.File, gap string) (Key, error) {
	identity, err := age.GenerateX25519Identity() //nolint:staticcheck // the age that distributions ship must be able to recover files
	if err != nil {
		return Key{}, err
	}
	key := newKey(identity)
	_, err = fmt.Fprintf(file, "%s# key %s, made %s\n%s\n", gap, key.ID, time.Now().UTC().Format(time.DateOnly), identity)
	return key, errors.Join(err, file.Sync())
}
