package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// store syncs the server's files from outside. The server has written a
// message when it acknowledges it, but syncs only every two minutes, or else
// after every message. A stream is a folder of settings, and under it one of
// numbered blocks, of which only the last grows.
type store struct {
	root  string
	flush func(*os.File) error

	mu      sync.Mutex
	streams map[string]*streamFiles
}

// streamFiles remembers what was synced, so that mostly one block is left to do.
type streamFiles struct {
	*store
	dir, life string
	block     int // the last one synced
	// When the two folders last changed, as of their last sync.
	settingsChanged, blocksChanged time.Time
	// A failed sync may have dropped the data, and a second would not say so.
	failure error
}

func newStore(root string) *store {
	return &store{root: root, flush: (*os.File).Sync, streams: map[string]*streamFiles{}}
}

// Sync implements queue.Local.
func (s *store) Sync(stream, life string) error {
	s.mu.Lock()
	files := s.streams[stream]
	if files == nil || files.life != life {
		dir := filepath.Join(s.streamsDir(), stream)
		files = &streamFiles{store: s, dir: dir, life: life}
		s.streams[stream] = files
	}
	s.mu.Unlock()
	if files.failure != nil {
		return fmt.Errorf("the disk failed to sync the embedded NATS store (%w); check it, and restart chute", files.failure)
	}
	if err := errors.Join(files.syncBlocks(), files.syncSettings()); err != nil {
		return fmt.Errorf("can't sync the embedded NATS store: %w", err)
	}
	return nil
}

func (f *streamFiles) blockPath(index int) string {
	return filepath.Join(f.dir, "msgs", strconv.Itoa(index)+".blk")
}

func (f *streamFiles) syncBlocks() error {
	dir := filepath.Join(f.dir, "msgs")
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	// A folder's time is coarse, so look for the next block as well.
	if _, err := os.Stat(f.blockPath(f.block + 1)); err != nil && info.ModTime().Equal(f.blocksChanged) {
		return f.syncFile(f.blockPath(f.block))
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	last := f.block
	for _, entry := range entries {
		if index, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".blk")); err == nil && index >= f.block {
			if err := f.syncFile(f.blockPath(index)); err != nil {
				return err
			}
			last = max(last, index)
		}
	}
	if err := f.syncDir(dir); err != nil {
		return err
	}
	f.block, f.blocksChanged = last, info.ModTime()
	return nil
}

// syncSettings covers the files without which the server would not find the stream again.
func (f *streamFiles) syncSettings() error {
	info, err := os.Stat(f.dir)
	if err != nil || info.ModTime().Equal(f.settingsChanged) {
		return err
	}
	err = errors.Join(f.syncFile(filepath.Join(f.dir, server.JetStreamMetaFile)), f.syncFile(filepath.Join(f.dir, server.JetStreamMetaFileSum)))
	for dir := f.dir; err == nil && len(dir) >= len(filepath.Dir(f.root)); dir = filepath.Dir(dir) {
		if err = f.syncDir(dir); dir == filepath.Dir(dir) {
			break
		}
	}
	if err == nil {
		f.settingsChanged = info.ModTime()
	}
	return err
}

func (f *streamFiles) syncFile(path string) error {
	err := f.sync(path, os.O_WRONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // its messages were removed on purpose
	}
	return err
}

func (f *streamFiles) syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it has no way to sync a folder
	}
	return f.sync(path, os.O_RDONLY)
}

func (f *streamFiles) sync(path string, mode int) error {
	file, err := os.OpenFile(path, mode, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if err = f.flush(file); err != nil {
		f.failure = err
	}
	return err
}
