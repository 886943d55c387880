package restore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// notes is a folder in the archive with a file LEDGER.LIFE for each process,
// which holds how many of its steps the ledger has committed.
type notes string

func notesIn(archiveDir string) notes { return notes(filepath.Join(archiveDir, "ledger", "v1")) }

const noteFormat = "%019d %019[1]d\n"

type note struct {
	ledger, life string
	steps        int64
	written      time.Time
	known        time.Time // of the last step that the ledger has, once compared
}

func (n notes) path(one note) string { return filepath.Join(string(n), one.ledger+"."+one.life) }

// write needs no sync: a note that a power cut takes back only proves less. It
// overwrites in place, with a fixed width, so it takes no room on a full disk.
func (n notes) write(one note) error {
	file, err := os.OpenFile(n.path(one), os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(string(n), 0o700) == nil {
		file, err = os.OpenFile(n.path(one), os.O_WRONLY|os.O_CREATE, 0o600)
	}
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, noteFormat, one.steps)
	return errors.Join(err, file.Close())
}

func (n notes) read() (all []note, err error) {
	entries, err := os.ReadDir(string(n))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		var one note
		var named bool
		if one.ledger, one.life, named = strings.Cut(entry.Name(), "."); !named || one.ledger == "" {
			continue
		}
		text, err := os.ReadFile(n.path(one))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		info, err := entry.Info()
		if one.steps = parseSteps(string(text)); err == nil && one.steps > 0 {
			one.written = info.ModTime()
			all = append(all, one)
		}
	}
	return all, err
}

// parseSteps gives 0 for a note that is damaged, or was read while it was being
// written. The count is there twice to show that, since a mixture of two could be above both.
func parseSteps(text string) int64 {
	first, second, _ := strings.Cut(strings.TrimSuffix(text, "\n"), " ")
	steps, err := strconv.ParseInt(first, 10, 64)
	if err != nil || first != second {
		return 0
	}
	return steps
}

// drop removes notes that have not changed since they were read. A later step
// of any process stands for them, as the ledger can't have that one without these.
func (n notes) drop(old []note) {
	for _, one := range old {
		if info, err := os.Stat(n.path(one)); err == nil && info.ModTime().Equal(one.written) && time.Since(one.written) > time.Hour {
			os.Remove(n.path(one))
		}
	}
}
