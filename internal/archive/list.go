package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
)

// File is something stored, as it is on disk.
type File struct {
	Name     string
	Size     int64
	Modified time.Time
}

// List yields the files in and below one of the archive's folders, by name.
func (a *Archive) List(folder string) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		last := ""
		err := fs.WalkDir(os.DirFS(a.dir), folder, func(name string, entry fs.DirEntry, err error) error {
			name = strings.TrimSuffix(name, encryptedSuffix)
			// A shared mount has hidden files of its own.
			if err == nil && (!entry.Type().IsRegular() || name == last || entry.Name()[0] == '.') {
				return nil
			}
			var file File
			if err == nil {
				file, err = a.Stat(name) // a rotation may have renamed it by now
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			} else if err != nil {
				return err
			}
			if last = name; !yield(file, nil) {
				return fs.SkipAll
			}
			return nil
		})
		if err != nil {
			yield(File{}, fmt.Errorf("list the archive in %s: %w", a.dir, err))
		}
	}
}

// Stat describes one stored file. For an absent one the error is fs.ErrNotExist.
func (a *Archive) Stat(name string) (File, error) {
	file, err := a.find(name)
	if err != nil {
		return File{}, err
	}
	return File{name, file.info.Size(), file.info.ModTime()}, file.Close()
}

// IsEmpty reports whether one of the archive's folders is known to have nothing in it.
func (a *Archive) IsEmpty(folder string) bool {
	dir, err := os.Open(a.path(folder))
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer dir.Close()
	_, err = dir.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

// Volumes yields the volumes, oldest first.
func (a *Archive) Volumes() iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		for file, err := range a.List(version) {
			if (err != nil || !VolumeBegun(file.Name).IsZero()) && !yield(file, err) {
				return
			}
		}
	}
}

// VolumeBegun is when a volume got its first file, or zero if the name is no volume's.
func VolumeBegun(name string) time.Time {
	id, err := ulid.ParseStrict(strings.TrimSuffix(path.Base(name), ".tar"))
	if err != nil {
		return time.Time{}
	}
	return id.Timestamp()
}

// Entry is a file in a volume.
type Entry struct {
	Location, Path string
	Size           int64
	Modified       time.Time
}

// FilesSince visits, in order, the files of every volume that may have been sealed at or after t.
// A damaged volume gives the files that can be listed, and then its error to damaged.
func (a *Archive) FilesSince(t time.Time, visit func(Entry) error, damaged func(error)) error {
	for volume, err := range a.Volumes() {
		if err == nil && (!VolumeBegun(volume.Name).Add(extendFor).Before(t) || !volume.Modified.Before(t)) {
			err = a.filesIn(volume.Name, visit)
		}
		if errors.Is(err, ErrDamaged) {
			damaged(err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (a *Archive) filesIn(volume string, visit func(Entry) error) error {
	content, err := a.Read(volume)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // it was pruned just now
	} else if err != nil {
		return err
	}
	defer content.Close()
	for members := tar.NewReader(content); ; {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if fromDisk(err) {
			return err
		} else if err != nil {
			return Damage(fmt.Errorf("read %s: %w", a.Path(volume), err))
		}
		offset, _ := content.Seek(0, io.SeekCurrent) // it can't fail
		if err := visit(Entry{locate(volume, offset), header.Name, header.Size, header.ModTime}); err != nil {
			return err
		}
	}
}
