package project

import (
	"cmp"
	"errors"
	"path/filepath"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/archive"
	"github.com/chute/chute/internal/report"
	"github.com/chute/chute/internal/spool"
	"github.com/chute/chute/spill"
)

const defaultReserve = 256 << 20

// ArchiveSettings is `archive` in chute.yaml.
type ArchiveSettings struct {
	Dir     string           `yaml:"dir"`
	KeyFile string           `yaml:"key_file"`
	Reserve *definition.Size `yaml:"reserve"`
}

// Storage is where partners' data is kept.
type Storage struct {
	ArchiveDir string
	Reserve    int64  // bytes of disk that stay free
	KeyFile    string // empty if nothing is encrypted
}

func (p *Project) resolveArchive(given ArchiveSettings) (err error) {
	if p.ArchiveDir, err = p.localPath(cmp.Or(given.Dir, filepath.Join(p.DataDir, "archive"))); err != nil {
		return definition.At(err, "dir")
	}
	p.Reserve = int64(*cmp.Or(given.Reserve, new(definition.Size(defaultReserve))))
	if p.KeyFile, err = p.localPath(given.KeyFile); isWithin(p.KeyFile, p.ArchiveDir) {
		err = errors.New("the key file is inside the archive, so every copy of that could be read; keep it elsewhere")
	}
	return definition.At(err, "key_file")
}

func isWithin(path, dir string) bool {
	below, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(below)
}

// Archive returns the archive without making its folder.
func (s Stores) Archive() *archive.Archive {
	return archive.New(archive.Settings{Dir: s.ArchiveDir, Reserve: s.Reserve, KeyFile: s.KeyFile})
}

// OpenArchive returns the archive of taken files. It needs a key only for what is read or written.
func (s Stores) OpenArchive() (*archive.Archive, error) {
	a := s.Archive()
	return a, a.Make()
}

// Reports returns the error reports.
func (s Stores) Reports() report.Shelf { return report.NewShelf(s.Archive()) }

// NewSpool returns an empty spool that spills into dir, as long as room gives no error.
func (s Stores) NewSpool(dir string, room func() error) *spool.Spool {
	return spool.New(func() (*spill.File, error) { return s.Archive().Spill(dir, "spool-") }, room)
}
