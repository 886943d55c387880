package sftp

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/chute/chute/folder/foldertest"
	"github.com/chute/chute/internal/testkit/sshtest"
)

func BenchmarkDownload(b *testing.B) {
	const size = 256 << 20
	server, dir := sshtest.Start(b), b.TempDir()
	must(b, os.WriteFile(filepath.Join(dir, "a"), nil, 0o600), os.Truncate(filepath.Join(dir, "a"), size))
	source, err := foldertest.Open(b, New, server.URL(server.Addr(), dir), server.Keys())
	must(b, err)
	entry, err := source.Stat(b.Context(), "a")
	must(b, err)
	b.SetBytes(size)
	b.ReportAllocs()
	for b.Loop() {
		content, err := source.Open(b.Context(), entry)
		must(b, err)
		_, err = io.Copy(io.Discard, content)
		must(b, err, content.Close())
	}
}
