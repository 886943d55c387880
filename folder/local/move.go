package local

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Move implements folder.Folder.
func (f *Folder) Move(_ context.Context, from, otherFolder, to string) error {
	source, err := f.locate(from)
	if err != nil {
		return err
	}
	target := filepath.Join(otherFolder, to)
	if err = rename(source, target); errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Lstat(source); err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(target), dirMode); err != nil {
			// A link that leads nowhere gives fs.ErrExist, which would say that the file's name is taken.
			return fmt.Errorf("the folder %s can't be made; if it is a link, check where it leads: %s", filepath.Dir(target), err.Error())
		}
		err = rename(source, target)
	}
	if errors.Is(err, errOtherDevice) {
		return moveByCopy(source, target)
	}
	return err
}

// rename never overwrites.
func rename(source, target string) error {
	err := renameExclusive(source, target)
	if errors.Is(err, errors.ErrUnsupported) {
		return renameByLink(source, target)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: source, New: target, Err: err}
	}
	return nil
}

// renameByLink serves file systems, such as NFS, whose rename always overwrites.
// Linking can't overwrite, but unlinking could hit a newer file, so it is used
// only from a hidden name, which nobody else writes to.
func renameByLink(source, target string) error {
	from, err := os.Lstat(source)
	if err != nil {
		return err
	}
	hidden := strings.HasPrefix(filepath.Base(source), ".")
	if hidden && os.Link(source, target) == nil {
		return os.Remove(source)
	}
	switch to, err := os.Lstat(target); {
	case errors.Is(err, fs.ErrNotExist):
		return os.Rename(source, target)
	case err != nil:
		return err
	case hidden && os.SameFile(from, to): // linked before a crash
		return os.Remove(source)
	default:
		return &os.LinkError{Op: "rename", Old: source, New: target, Err: fs.ErrExist}
	}
}

// moveByCopy removes the source only once a durable copy has the target's name.
func moveByCopy(source, target string) error {
	// A repeated move finds the same temporary name, so a crash leaves nothing.
	sum := sha256.Sum256([]byte(source))
	temporary := filepath.Join(filepath.Dir(target), fmt.Sprintf(".chute-%x.part", sum[:8]))
	_ = os.Remove(temporary)
	defer os.Remove(temporary)

	if _, err := os.Lstat(target); err == nil {
		if !isCopy(source, target) {
			return &os.LinkError{Op: "move", Old: source, New: target, Err: fs.ErrExist}
		}
	} else if err := copyFile(source, temporary); err != nil {
		return err
	} else if err := rename(temporary, target); err != nil {
		return err
	}
	if err := SyncDir(filepath.Dir(target)); err != nil {
		return err
	}
	return os.Remove(source)
}

func copyFile(source, target string) error {
	from, err := os.OpenFile(source, fileFlags, 0)
	if err != nil {
		return err
	}
	defer from.Close()
	info, err := from.Stat()
	if err != nil {
		return err
	}
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	_ = os.Chtimes(target, time.Time{}, info.ModTime()) // some shares refuse, and the bytes matter more
	return errors.Join(err, to.Sync(), to.Close())
}

// isCopy recognises the work of a move that was interrupted before its last step.
func isCopy(source, target string) bool {
	const coarsestTime = 2 * time.Second
	from, fromErr := os.Lstat(source)
	to, toErr := os.Lstat(target)
	if fromErr != nil || toErr != nil || from.Size() != to.Size() || from.ModTime().Sub(to.ModTime()).Abs() > coarsestTime {
		return false
	}
	fromSum, fromErr := digest(source)
	toSum, toErr := digest(target)
	return fromErr == nil && toErr == nil && fromSum == toSum
}

func digest(name string) (string, error) {
	file, err := os.OpenFile(name, fileFlags, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return string(hash.Sum(nil)), err
}
