package archive

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/chute/chute/folder/local"
	"github.com/chute/chute/internal/keys"
)

// ErrOvertaken is the cause when a draft can't be saved, since another process has saved or removed its file.
var ErrOvertaken = errors.New("another process has changed it meanwhile")

// Draft is a stored file being written, in tmp/OWNER.RANDOM.TARGET. It ends with Save or Discard.
//
// Whoever saves or removes a file first removes all other drafts of it. So of
// two writers, one that began earlier never overwrites one that has finished,
// and no lock is needed that a frozen process could keep.
type Draft struct {
	room
	name string
	key  keys.Key
	file *os.File
	disk *bufio.Writer
	out  io.Writer // disk, or what encrypts for it
}

func targetOf(name string) string { return fmt.Sprintf(".%016x", xxhash.Sum64String(name)) }

func (a *Archive) createUnsealed(name string) (*os.File, error) {
	file, err := os.OpenFile(a.path(path.Join(unsealed, a.owner+"."+rand.Text()+targetOf(name))), os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return nil, fmt.Errorf("write to the archive: %w", err)
	}
	return file, nil
}

// Draft begins a file, which replaces any other of its name when it is saved.
func (a *Archive) Draft(name string) (*Draft, error) {
	key, err := a.writingKey()
	if err == nil {
		err = a.Make()
	}
	if err != nil {
		return nil, err
	}
	return a.draft(name, key)
}

func (a *Archive) draft(name string, key keys.Key) (d *Draft, err error) {
	d = &Draft{room: room{archive: a}, name: name, key: key}
	if d.file, err = a.createUnsealed(name); err != nil {
		return nil, err
	}
	d.disk = bufio.NewWriter(&writingBack{file: d.file})
	if d.out = d.disk; key.ID != "" {
		if d.out, err = key.Encrypt(d.disk); err != nil {
			d.Discard()
			return nil, err
		}
	}
	return d, nil
}

// writingBack has the disk store a large file while it is still being written.
type writingBack struct {
	file        *os.File
	end, stored int64
}

func (w *writingBack) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	w.end += int64(n)
	w.stored = writeBack(w.file, w.stored, w.end)
	return n, err
}

// Write appends, as long as the reserve stays free.
func (d *Draft) Write(data []byte) (int, error) {
	if err := d.claim(int64(len(data))); err != nil {
		return 0, err
	}
	return d.out.Write(data)
}

// Save makes the file durable under its name.
func (d *Draft) Save() error {
	err := d.finish()
	if err == nil {
		err = d.overtakeOthers()
	}
	if err == nil {
		err = makeDurably(filepath.Dir(d.archive.path(d.name)))
	}
	if err == nil {
		err = d.publish()
	}
	if err == nil && d.key.ID != "" {
		err = removeIfThere(d.archive.path(d.name))
	}
	return err
}

func (d *Draft) overtakeOthers() error {
	return d.archive.removeDrafts(d.name, filepath.Base(d.file.Name()))
}

func (a *Archive) removeDrafts(name, except string) error {
	target := targetOf(name)
	return a.removeUnsealed(func(file fs.DirEntry) bool { return strings.HasSuffix(file.Name(), target) && file.Name() != except })
}

// finish makes the draft whole and durable where it is.
func (d *Draft) finish() (err error) {
	if encrypting, ok := d.out.(io.Closer); ok {
		err = encrypting.Close()
	}
	return cmp.Or(err, d.disk.Flush(), d.file.Sync(), d.file.Close())
}

// publish moves a finished draft to a folder that is there.
func (d *Draft) publish() error {
	a, final := d.archive, d.archive.path(d.name)
	if d.key.ID != "" {
		final += encryptedSuffix
	}
	if _, err := a.writingKey(); err != nil {
		return err
	}
	if err := os.Rename(d.file.Name(), final); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("save %s: %w", final, ErrOvertaken)
	} else if err != nil {
		return err
	}
	if err := local.SyncDir(filepath.Dir(final)); err != nil {
		return err
	}
	// A rotation that began since the draft did may have passed this place already.
	if key, err := a.writingKey(); err != nil || key.ID == d.key.ID {
		return err
	}
	return a.reencrypt(d.name)
}

// Discard drops a draft, unless it is saved.
func (d *Draft) Discard() {
	_ = d.file.Close()
	_ = os.Remove(d.file.Name())
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
