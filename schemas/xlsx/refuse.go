package xlsx

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
)

const saveAsXLSX = "have it saved as an Excel Workbook (.xlsx)"

func refuseProtected() error {
	return &record.Error{Problem: "the workbook is password-protected", Remedy: "have it saved without a password"}
}

// refuseOther says what a file is that is no zip file.
func refuseOther(file io.ReaderAt, start []byte) error {
	// Both an old workbook and an encrypted one are compound files. Their first streams' names tell them apart.
	const compound, sectorShiftAt, directoryAt = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", 30, 48
	switch {
	case len(start) == 0:
		return &record.Error{Problem: "the file is empty, so it is no workbook", Remedy: "have it sent again"}
	case bytes.HasPrefix(start, []byte(compound)) && len(start) >= directoryAt+4:
		directory := make([]byte, 4096)
		sector := int64(binary.LittleEndian.Uint32(start[directoryAt:]))
		if _, err := file.ReadAt(directory, (sector+1)<<(start[sectorShiftAt]&15)); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		names := bytes.ReplaceAll(directory, []byte{0}, nil)
		if bytes.Contains(names, []byte("Encrypt")) || bytes.Contains(names, []byte("DataSpaces")) {
			return refuseProtected()
		}
		return &record.Error{Problem: "the file is an old .xls workbook (Excel 97-2003), which chute does not read", Remedy: saveAsXLSX}
	case bytes.HasPrefix(bytes.TrimLeft(start, "\uFEFF \t\r\n"), []byte("<")):
		return &record.Error{Problem: "the file is HTML or XML, not an .xlsx workbook", Remedy: saveAsXLSX}
	}
	return &record.Error{Problem: "the file is not an .xlsx workbook", Remedy: "if it is text, read it as csv; otherwise " + saveAsXLSX}
}

func damaged(format string, args ...any) *record.Error {
	return &record.Error{Problem: "the workbook is damaged: " + fmt.Sprintf(format, args...), Remedy: "have it saved and sent again"}
}

// asDamage words an error that arose in the named place. Limits and failed reads stay what they are.
func asDamage(err error, place string) error {
	if _, failed := errors.AsType[failedRead](err); failed {
		return err
	}
	fault, isData := errors.AsType[*record.Error](err)
	switch {
	case !isData && errors.Is(err, zip.ErrChecksum):
		return damaged("%s fails its checksum", place)
	case !isData:
		return damaged("%s is cut off or can't be unpacked", place)
	case fault.Line == 0:
		return fault // not the scanner's, so worded already
	case text.IsTooLong(fault):
		fault.Line = 0 // of the XML, not of the sheet
		return fault
	}
	return damaged("in %s, %s", place, fault.Problem)
}
