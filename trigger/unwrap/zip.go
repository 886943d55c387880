package unwrap

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/klauspost/compress/flate"
	"golang.org/x/text/encoding/charmap"

	"github.com/chute/chute/record"
)

const (
	longestName   = 1024 // bytes, with its folders
	encryptedFlag = 1

	// The library holds a zip's whole directory in memory, so what it may read of one is bounded.
	directoryPerMember = 512
	directorySlack     = 256 << 10
)

var (
	zipMagic    = []byte("PK\x03\x04")
	zipEndMagic = []byte("PK\x05\x06") // an empty zip begins with it
)

func (s Settings) isZip(name string, head []byte) bool {
	return s.Unpack != nil && (bytes.HasPrefix(head, zipMagic) || bytes.HasPrefix(head, zipEndMagic) || hasExtension(name, []string{".zip"}))
}

// unzip adds the plain files of a zip's matching members, which are inside depth wrappings.
func (j *job) unzip(file Plain, depth int) error {
	listing, err := j.list(file.Content)
	if err != nil {
		return inMember(file, err)
	}
	if slices.ContainsFunc(listing, func(f *zip.File) bool { return f.Name == "[Content_Types].xml" }) && !hasExtension(file.Name, []string{".zip"}) {
		return j.accept(file) // a workbook
	}
	if j.members += len(listing); j.members > *j.Limits.Members {
		return j.tooMany()
	}
	members, err := j.choose(listing, depth)
	if err != nil {
		return inMember(file, err)
	}
	for _, member := range members {
		inner := Plain{Name: path.Base(member.Name), Member: member.Name, Signer: file.Signer}
		if file.Member != "" {
			inner.Member = file.Member + "/" + member.Name
		}
		if inner.Content, err = j.extract(member, depth); err != nil {
			return inMember(inner, err)
		}
		if err := j.open(inner, depth); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) tooMany() error {
	return pastLimit(fmt.Sprintf("it has more than %d members", *j.Limits.Members), "members")
}

func (j *job) list(content *io.SectionReader) ([]*zip.File, error) {
	rationed := &rationedReader{from: content, left: directorySlack + directoryPerMember*int64(*j.Limits.Members)}
	reader, err := zip.NewReader(rationed, content.Size())
	switch {
	case rationed.left < 0:
		return nil, j.tooMany()
	case err != nil && !errors.Is(err, zip.ErrInsecurePath): // no name is used as a path
		return nil, refuse("it is not a whole zip: it is cut short or damaged", sendAgain+", in binary mode")
	case !isOneZip(content):
		return nil, refuse("it has other data before or after its zip, such as a second zip", "have each zip sent as a file of its own")
	}
	rationed.lifted = true
	reader.RegisterDecompressor(zip.Deflate, flate.NewReader)
	return reader.File, nil
}

// rationedReader fails once too much has been read, until it is lifted.
type rationedReader struct {
	from   io.ReaderAt
	left   int64
	lifted bool
}

func (r *rationedReader) ReadAt(p []byte, offset int64) (int, error) {
	if !r.lifted {
		if r.left -= int64(len(p)); r.left < 0 {
			return 0, errors.New("the zip's directory is too large")
		}
	}
	return r.from.ReadAt(p, offset)
}

// isOneZip reports whether the end record is where its own offsets put it, with
// nothing after. Of two zips that were joined, the library reads just one.
func isOneZip(content *io.SectionReader) bool {
	const endSize, locatorSize, end64Size, longestComment = 22, 20, 56, 1<<16 - 1
	tail := make([]byte, min(content.Size(), locatorSize+endSize+longestComment))
	start := content.Size() - int64(len(tail))
	n, _ := content.ReadAt(tail, start)
	at := bytes.LastIndex(tail[:max(0, n-endSize+len(zipEndMagic))], zipEndMagic)
	if at < 0 {
		return false
	}
	end, order := tail[at:], binary.LittleEndian
	expected := int64(order.Uint32(end[12:])) + int64(order.Uint32(end[16:]))
	if locator := tail[max(0, at-locatorSize):]; bytes.HasPrefix(locator, []byte("PK\x06\x07")) {
		expected = int64(order.Uint64(locator[8:])) + end64Size + locatorSize
	}
	after := end[min(len(end), endSize+int(order.Uint16(end[20:]))):]
	return expected == start+int64(at) && onlyPadding(bytes.NewReader(after))
}

// choose returns the members to take, with their names cleaned. It refuses
// all that the directory alone can show, before anything is extracted.
func (j *job) choose(listing []*zip.File, depth int) (members []*zip.File, _ error) {
	var others []string
	room := uint64(j.room(depth))
	for _, member := range listing {
		member.Name = cleanName(member.Name)
		if member.Mode().IsDir() || isClutter(member.Name) {
			continue
		}
		if !j.matches(member.Name) {
			others = append(others, member.Name)
			continue
		}
		if err := checkMember(member); err != nil {
			return nil, err
		}
		if member.UncompressedSize64 > room {
			return nil, j.tooLarge()
		}
		members, room = append(members, member), room-member.UncompressedSize64
	}
	if len(members) > 0 {
		return members, nil
	}
	if len(others) == 0 {
		return nil, refuse("the zip has no files in it", "ask the sender whether that was meant")
	}
	has := record.Show(others[0], false)
	if len(others) > 1 {
		has += fmt.Sprintf(" and %d more", len(others)-1)
	}
	return nil, refuse(fmt.Sprintf("no member of the zip matches %s: it has %s", strings.Join(j.Unpack, " or "), has), "change the trigger's `unpack`, or "+sendAgain)
}

// cleanName makes a member's name valid text, with slashes between its folders.
func cleanName(name string) string {
	if !utf8.ValidString(name) {
		name, _ = charmap.CodePage437.NewDecoder().String(name) // zip's own code page, in which any byte is valid
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\\':
			return '/'
		case unicode.IsControl(r):
			return utf8.RuneError
		}
		return r
	}, name)
}

// isClutter tells hidden files, Office's lock files and what macOS adds to a zip.
func isClutter(name string) bool {
	base := path.Base(name)
	return strings.HasPrefix(base, ".") || strings.HasPrefix(base, "~$") || strings.Contains("/"+name, "/__MACOSX/")
}

// matches also tries the name without a wrapping's extension, so that a.csv.gz is not lost to *.csv.
func (s Settings) matches(name string) bool {
	name = strings.ToLower(path.Clean("/" + name)[1:])
	return slices.ContainsFunc(s.Unpack, func(pattern string) bool {
		if pattern = strings.ToLower(pattern); !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = strings.TrimPrefix(pattern, "./")
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern, TrimGzip(trimExtension(name, pgpExtensions)))
	})
}

func checkMember(member *zip.File) error {
	var err error
	switch {
	case len(member.Name) > longestName:
		return refuse(fmt.Sprintf("a member's name is longer than %d bytes", longestName), "have it renamed")
	case member.Flags&encryptedFlag != 0:
		err = refuse("it is locked with a zip password, which chute does not take", "have the zip sent without one, inside OpenPGP")
	case member.Method != zip.Store && member.Method != zip.Deflate:
		err = refuse(fmt.Sprintf("it is compressed by zip method %d", member.Method), "have the zip made with plain Deflate")
	case member.Mode()&fs.ModeSymlink != 0:
		err = refuse("it is a link, not a file", "have the zip made with the file itself")
	default:
		return nil
	}
	return inMember(Plain{Member: member.Name}, err)
}

func (j *job) extract(member *zip.File, depth int) (kept *io.SectionReader, err error) {
	content, err := member.Open()
	if err == nil {
		defer content.Close()
		kept, err = j.keep(content, depth)
	}
	return kept, orRefuse(err, "it is damaged, and does not match its size or checksum", sendAgain+", in binary mode")
}
