package xlsx

import (
	"archive/zip"
	"bytes"
	"hash/crc32"
	"io"
	"strconv"

	"github.com/klauspost/compress/flate"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/header"
)

// blockSize is how much of the sheet is compressed at a time. Whole blocks make
// the bytes independent of how records arrive, and leave no compressor's state
// to keep for each of a file's many deliveries.
const blockSize = 1<<15 - 1

// framing is what all workbooks of a target have in common.
type framing struct {
	parts    []packedPart
	head     []byte // of the sheet
	titleRow int64  // 0 for none
}

type packedPart struct {
	header zip.FileHeader
	packed []byte
}

func (s *schema) newFraming(columns []column, styles []string) (*framing, error) {
	name, err := s.sheetName()
	if err != nil {
		return nil, err
	}
	f := &framing{}
	if s.headerRow != header.None {
		f.titleRow = max(s.headerRow, 1)
	}
	for _, part := range fixedParts(name, styles) {
		const zipVersion = 20
		var packed bytes.Buffer
		content := []byte(part[1])
		if err := flate.StatelessDeflate(&packed, content, true, nil); err != nil {
			return nil, err
		}
		f.parts = append(f.parts, packedPart{zip.FileHeader{
			Name: part[0], Method: zip.Deflate, CreatorVersion: zipVersion, ReaderVersion: zipVersion,
			CRC32: crc32.ChecksumIEEE(content), CompressedSize64: uint64(packed.Len()), UncompressedSize64: uint64(len(content)),
		}, packed.Bytes()})
	}
	f.head, err = sheetHead(columns, f.titleRow)
	return f, err
}

// NewFramer implements schemas.Framing.
func (f *framing) NewFramer([]record.Value) schemas.Framer { return &framer{framing: f} }

type framer struct {
	*framing
	archive *zip.Writer
	sheet   io.Writer
	pending []byte // of the sheet
	row     int64  // the last one written
}

func (f *framer) Begin(w io.Writer) (err error) {
	f.archive, f.pending, f.row = zip.NewWriter(w), append(f.pending[:0], f.head...), f.titleRow
	f.archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewStatelessWriter(w), nil })
	for _, part := range f.parts {
		to, err := f.archive.CreateRaw(&part.header)
		if err == nil {
			_, err = to.Write(part.packed)
		}
		if err != nil {
			return err
		}
	}
	f.sheet, err = f.archive.Create(sheetPart)
	return err
}

func (f *framer) Add(records schemas.Records) error {
	for encoded := range records.All() {
		if f.row++; f.row > maxRows {
			return &record.Error{
				Problem: "there are more records than fit the 1,048,576 rows of a sheet",
				Remedy:  "write another format, or fewer records in each workbook",
			}
		}
		f.pending = appendNumbered(f.pending, encoded, f.row)
		if whole := len(f.pending) / blockSize * blockSize; whole > 0 {
			if _, err := f.sheet.Write(f.pending[:whole]); err != nil {
				return err
			}
			f.pending = append(f.pending[:0], f.pending[whole:]...)
		}
	}
	return nil
}

func (f *framer) End() error {
	f.pending = append(f.pending, sheetTail...)
	if _, err := f.sheet.Write(f.pending); err != nil {
		return err
	}
	return f.archive.Close()
}

// appendNumbered adds an encoded row, with its number in the place of each rowMark.
func appendNumbered(dst, row []byte, number int64) []byte {
	var buffer [20]byte
	digits := strconv.AppendInt(buffer[:0], number, 10)
	for {
		at := bytes.IndexByte(row, rowMark[0])
		if at < 0 {
			return append(dst, row...)
		}
		dst, row = append(append(dst, row[:at]...), digits...), row[at+1:]
	}
}
