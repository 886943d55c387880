package embedded

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/minio/highwayhash"
	"github.com/nats-io/nats-server/v2/server"
)

// finishEdits completes what a kill cut short. The server writes a stream's
// settings and then their checksum, and does not load a stream whose two disagree.
func (s *store) finishEdits() error {
	streams, err := os.ReadDir(s.streamsDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, stream := range streams {
		dir := filepath.Join(s.streamsDir(), stream.Name())
		settings, _ := os.ReadFile(filepath.Join(dir, server.JetStreamMetaFile)) // the server reports what it can't read
		if !json.Valid(settings) {
			continue
		}
		key := sha256.Sum256([]byte(stream.Name()))
		hash, _ := highwayhash.New64(key[:]) // the key has the right length
		hash.Write(settings)
		path, want := filepath.Join(dir, server.JetStreamMetaFileSum), hex.EncodeToString(hash.Sum(nil))
		if sum, _ := os.ReadFile(path); string(sum) != want {
			err = errors.Join(err, os.WriteFile(path, []byte(want), 0o600))
		}
	}
	return err
}

func (s *store) streamsDir() string {
	return filepath.Join(s.root, server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams")
}
