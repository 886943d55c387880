package keys

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chute/chute/internal/testkit/disktest"
)

func TestAKeyFileThatOthersCanReachIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	must(Create(path))
	for mode, accepted := range map[fs.FileMode]bool{0o600: true, 0o400: true, 0o440: os.Geteuid() == 0, 0o660: false, 0o604: false, 0o602: false} {
		check(t, os.Chmod(path, mode))
		if _, err := ringOf(path); (err == nil) != accepted || !accepted && !strings.Contains(err.Error(), "chmod 600 "+path) {
			t.Errorf("mode %o: got %v", mode, err)
		}
	}
}

func TestAKubernetesSecretIsAccepted(t *testing.T) {
	dir := t.TempDir()
	disk, path := disktest.Mount(t, dir, 1<<20), filepath.Join(dir, "key")
	check(t, os.Mkdir(filepath.Join(dir, "..data"), 0o755))
	must(Create(filepath.Join(dir, "..data", "key")))
	check(t, os.Symlink("..data/key", path))
	check(t, os.Chmod(path, 0o644))
	if _, err := ringOf(path); err == nil {
		t.Error("a tmpfs that can be written to passes for a secret")
	}
	disk.Protect()
	must(ringOf(path))
}
