package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/internal/keys"
)

func newKeyFile(t testing.TB) string {
	path := filepath.Join(t.TempDir(), "archive.key")
	must(keys.Create(path))
	return path
}

// daemon is one more user of an archive's folder.
func daemon(t testing.TB, dir, keyFile string) *Archive {
	a := New(Settings{Dir: dir, KeyFile: keyFile})
	check(t, a.Make())
	return a
}

// taken is the bytes at each location.
type taken map[string][]byte

func (all taken) pack(t testing.TB, a *Archive, sizes ...int) (last string) {
	t.Helper()
	pack := must(a.NewPack())
	for _, size := range sizes {
		last = must(add(pack, noise(size)))
		all[last] = noise(size)
	}
	check(t, pack.Seal())
	return last
}

func read(a *Archive, location string, size int) ([]byte, error) {
	content, err := a.Open(location, int64(size))
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

func (all taken) want(t testing.TB, a *Archive) {
	t.Helper()
	for location, want := range all {
		if got, err := read(a, location, len(want)); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%s has other bytes: %v", location, err)
		}
	}
}

func wantError(t testing.TB, err error, damaged bool, parts ...string) {
	t.Helper()
	if err == nil || errors.Is(err, ErrDamaged) != damaged || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		t.Fatalf("got %v, want damage: %v, with %q", err, damaged, parts)
	}
}

func TestEncryptedPackHoldsExactlyTheFilesThatWereAdded(t *testing.T) {
	sizes := []int{0, 1, 512, ageChunk - tarBlock, ageChunk, chunkSize, chunkSize + 1, encryptWholeUpTo, encryptWholeUpTo + 1}
	random := rand.New(rand.NewPCG(3, 4))
	for range 4 {
		a, all := daemon(t, t.TempDir(), newKeyFile(t)), taken{}
		pack, order := must(a.NewPack()), []string(nil)
		for range 30 {
			data := noise(sizes[random.IntN(len(sizes))])
			content, broken := io.Reader(bytes.NewReader(data)), random.IntN(3) == 0
			if broken {
				content = io.MultiReader(io.LimitReader(content, random.Int64N(2*int64(len(data))+1)), iotest.ErrReader(io.ErrClosedPipe))
			}
			location, _, err := pack.Add(runctx.File{Name: "a", Size: int64(len(data))}, content)
			if (err != nil) != broken {
				t.Fatalf("broken %v, size %d: %v", broken, len(data), err)
			} else if !broken {
				all[location], order = data, append(order, location)
			}
		}
		check(t, pack.Seal())
		all.want(t, a)
		var listed []string
		check(t, a.FilesSince(time.Time{}, func(e Entry) error {
			listed = append(listed, e.Location)
			return nil
		}, func(err error) { t.Error(err) }))
		if left := files(a.path(unsealed)); !slices.Equal(listed, order) || len(left) > 0 || a.promised.Load() != 0 {
			t.Fatalf("the volumes have %v, want %v; left %v", listed, order, left)
		}
	}
}

func TestEncryptedFilesAreReadAtRandom(t *testing.T) {
	a, all, random := daemon(t, t.TempDir(), newKeyFile(t)), taken{}, rand.New(rand.NewPCG(5, 6))
	all.pack(t, a, 700, 3*ageChunk, 20*ageChunk+5)
	for location, want := range all {
		content := must(a.Open(location, int64(len(want))))
		for range 200 {
			at, got := random.IntN(len(want)), make([]byte, random.IntN(2*ageChunk)>>random.IntN(12))
			n, err := content.(io.ReaderAt).ReadAt(got, int64(at))
			if !bytes.Equal(got[:n], want[at:min(at+len(got), len(want))]) || n < len(got) && !errors.Is(err, io.EOF) {
				t.Fatalf("%d bytes at %d of %d: got %d, %v", len(got), at, len(want), n, err)
			}
		}
		check(t, content.Close())
	}
}

func TestEveryChangeIsDamage(t *testing.T) {
	dir, keyFile := t.TempDir(), newKeyFile(t)
	for _, size := range []int{100, windowSize + ageChunk} {
		location := taken{}.pack(t, daemon(t, dir, keyFile), size)
		path := filepath.Join(dir, VolumeOf(location)+encryptedSuffix)
		sound := must(os.ReadFile(path))
		try := func(changed []byte) {
			t.Helper()
			check(t, os.WriteFile(path, changed, fileMode))
			_, err := read(New(Settings{Dir: dir, KeyFile: keyFile}), location, size)
			wantError(t, err, true, path, "backup")
		}
		// Each byte of the header, and then ever fewer.
		for at := 0; at < len(sound); at += 1 + at/256*40 + size/1000*(at/256+1)/4 {
			changed := slices.Clone(sound)
			changed[at] ^= 1
			try(changed)
			try(sound[:at])
		}
		try(append(slices.Clone(sound), 0))
		try(sound[:len(sound)-1])
		if tail := (size + tarBlock + tarEnd) % ageChunk; size > ageChunk {
			try(sound[:len(sound)-tail-16]) // at the end of a chunk
		}
	}
}

func TestDamageSparesTheOtherFilesOfItsVolume(t *testing.T) {
	a, all := daemon(t, t.TempDir(), newKeyFile(t)), taken{}
	pack := must(a.NewPack())
	all[must(add(pack, noise(100)))] = noise(100)
	hit := must(add(pack, noise(3*ageChunk)))
	all[must(add(pack, noise(200)))] = noise(200)
	check(t, pack.Seal())
	path := a.Path(VolumeOf(hit))
	changed := must(os.ReadFile(path))
	changed[ageChunk*3/2] ^= 1
	check(t, os.WriteFile(path, changed, fileMode))
	all.want(t, a)
	_, err := read(a, hit, 3*ageChunk)
	wantError(t, err, true, "has been changed")
}

func TestAMissingKeyIsNeitherDamageNorPlainText(t *testing.T) {
	dir, keyFile := t.TempDir(), newKeyFile(t)
	keyless, stranger, a := daemon(t, dir, ""), daemon(t, dir, newKeyFile(t)), daemon(t, dir, keyFile)
	before := taken{}
	before.pack(t, keyless, 10)
	extending, reporting := must(keyless.NewPack()), must(keyless.Draft(Reports+"/r"))
	must(add(extending, []byte("under way")))
	must(reporting.Write([]byte("under way")))
	check(t, a.Admit())
	location, id := taken{}.pack(t, a, 10), must(a.writingKey()).ID

	wantError(t, extending.Seal(), false, "archive.key_file", id)
	wantError(t, reporting.Save(), false, "archive.key_file", id)
	reporting.Discard()
	for _, name := range files(dir) {
		if bytes.Contains(must(os.ReadFile(name)), []byte("under way")) {
			t.Errorf("%s has plain text", name)
		}
	}
	gone := daemon(t, dir, keyFile+".gone")
	for lacking, says := range map[*Archive]string{keyless: id, stranger: id, gone: "is missing"} {
		_, reading := read(lacking, location, 10)
		_, packing := lacking.NewPack()
		_, drafting := lacking.Draft(Reports + "/r")
		for _, err := range []error{lacking.Admit(), reading, packing, drafting} {
			wantError(t, err, false, says)
		}
	}
	before.want(t, a)

	check(t, os.WriteFile(stranger.keyFile.Path, must(os.ReadFile(keyFile)), fileMode))
	check(t, stranger.Admit())
	must(read(stranger, location, 10))
}

func TestAgeAndTarAloneRecoverAFile(t *testing.T) {
	if _, err := exec.LookPath("age"); err != nil {
		t.Skip("age is not installed")
	}
	keyFile := filepath.Join(t.TempDir(), "made-by-age.key")
	check(t, exec.Command("age-keygen", "-o", keyFile).Run())
	must(keys.Add(keyFile))
	a := daemon(t, t.TempDir(), keyFile)
	for _, size := range []int{5, 2 * encryptWholeUpTo} {
		volume := a.Path(VolumeOf(taken{}.pack(t, a, size)))
		got, err := exec.Command("sh", "-c", `age -d -i "$0" "$1" | tar -xOf - a`, keyFile, volume).Output()
		if err != nil || !bytes.Equal(got, noise(size)) {
			t.Errorf("got %d of %d bytes: %v", len(got), size, err)
		}
	}

	// And chute reads what age has encrypted.
	plain, all := daemon(t, t.TempDir(), ""), taken{}
	volume := plain.Path(VolumeOf(all.pack(t, plain, 5000)))
	check(t, exec.Command("age", "-e", "-i", keyFile, "-o", volume+encryptedSuffix, volume).Run(), os.Remove(volume))
	all.want(t, daemon(t, plain.dir, keyFile))
}

// BenchmarkRoundTrip stores files in packs as a trigger makes them, and reads each back.
func BenchmarkRoundTrip(b *testing.B) {
	for _, shape := range []struct{ files, size int }{{1, 1600}, {256, 1600}, {1, 80 << 20}} {
		for _, kind := range []string{"plain", "encrypted"} {
			b.Run(fmt.Sprintf("%dx%d/%s", shape.files, shape.size, kind), func(b *testing.B) {
				a, data, buffer := daemon(b, b.TempDir(), map[string]string{"encrypted": newKeyFile(b)}[kind]), noise(shape.size), make([]byte, chunkSize)
				b.SetBytes(int64(shape.files * shape.size))
				for b.Loop() {
					pack, locations := must(a.NewPack()), make([]string, shape.files)
					for i := range locations {
						locations[i] = must(add(pack, data))
					}
					check(b, pack.Seal())
					for _, location := range locations {
						content := must(a.Open(location, int64(shape.size)))
						must(io.CopyBuffer(struct{ io.Writer }{io.Discard}, content, buffer))
						content.Close()
					}
					check(b, a.Remove(VolumeOf(locations[0])))
				}
			})
		}
	}
}
