package project

import (
	"cmp"
	"path/filepath"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/archive"
	"github.com/chute/chute/internal/report"
	"github.com/chute/chute/internal/spool"
)

const defaultReserve = 256 << 20

// ArchiveSettings is `archive` in chute.yaml.
type ArchiveSettings struct {
	Dir     string           `yaml:"dir"`
	Reserve *definition.Size `yaml:"reserve"`
}

// Storage is where partners' data is kept.
type Storage struct {
	ArchiveDir string
	Reserve    int64 // bytes of disk that stay free
}

func (p *Project) resolveArchive(given ArchiveSettings) error {
	p.ArchiveDir = p.path(cmp.Or(given.Dir, filepath.Join(p.DataDir, "archive")))
	p.Reserve = int64(*cmp.Or(given.Reserve, new(definition.Size(defaultReserve))))
	return nil
}

// OpenArchive returns the archive of taken files.
func (s Stores) OpenArchive() (*archive.Archive, error) { return archive.Open(s.ArchiveDir, s.Reserve) }

// Reports returns the error reports.
func (s Stores) Reports() report.Shelf { return report.NewShelf(s.ArchiveDir) }

// Kept returns the shelf of messages that can't be made again.
func (s Stores) Kept() spool.Shelf { return spool.Shelf(filepath.Join(s.DataDir, "kept")) }

// NewSpool returns an empty spool that spills into dir, as long as room gives no error.
func (s Stores) NewSpool(dir string, room func() error) *spool.Spool { return spool.New(dir, room) }
