package archive

import (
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

const (
	// Settles is the age from which a volume gets no more files, with an allowance for other machines' clocks.
	Settles = extendFor + time.Hour
	// AbandonedAfter is how long another daemon's unfinished work is left alone.
	// One that was frozen for longer finds it gone, and begins again.
	AbandonedAfter = 24 * time.Hour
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

// Remove deletes a stored file if it is there, and the folders that this empties.
func (a *Archive) Remove(name string) error {
	if !fs.ValidPath(name) {
		return fmt.Errorf("%q is not a name in the archive", name)
	}
	found, err := a.removeBoth(name)
	if found && err == nil {
		// A rotation may be copying it, and may have put it back by now.
		err = a.removeDrafts(name, "")
		_, again := a.removeBoth(name)
		err = errors.Join(err, again)
	}
	if err != nil {
		return fmt.Errorf("remove from the archive: %w", err)
	}
	today := dayFolder(time.Now()) // a pack may be about to go there
	for dir := path.Dir(name); found && dir != today && dir != "." && path.Base(dir) != version; dir = path.Dir(dir) {
		found = os.Remove(a.path(dir)) == nil
	}
	return nil
}

func (a *Archive) removeBoth(name string) (found bool, _ error) {
	for _, suffix := range []string{"", encryptedSuffix} {
		err := os.Remove(a.path(name + suffix))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
		found = found || err == nil
	}
	return found, nil
}

// Own makes this the archive of the daemon with the given id, which is the same
// at each of its starts, and removes what that daemon left unsealed. It comes before any writing.
func (a *Archive) Own(id string) error {
	a.owner = id
	return a.removeUnsealed(func(file fs.DirEntry) bool { return strings.HasPrefix(file.Name(), id+".") })
}

// Owner is the id given to Own.
func (a *Archive) Owner() string { return a.owner }

// Sweep removes what others have left unsealed, and not touched for a day.
func (a *Archive) Sweep() error {
	return a.removeUnsealed(func(file fs.DirEntry) bool {
		info, err := file.Info()
		return err == nil && time.Since(info.ModTime()) > AbandonedAfter && !strings.HasPrefix(file.Name(), a.owner+".")
	})
}

func (a *Archive) removeUnsealed(chosen func(fs.DirEntry) bool) error {
	files, err := os.ReadDir(a.path(unsealed))
	for _, file := range files {
		if file.Name()[0] != '.' && chosen(file) {
			err = errors.Join(err, removeIfThere(a.path(path.Join(unsealed, file.Name()))))
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("remove unfinished files from the archive: %w", err)
	}
	return nil
}
