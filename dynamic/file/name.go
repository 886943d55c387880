package file

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// maxName is the bytes that file systems allow in one name.
const maxName = 255

// CheckName says why a text can't be a file's path below its destination.
func CheckName(name string) error {
	if !fs.ValidPath(name) || strings.Contains(name, `\`) {
		return errors.New(`a file's name must stay below the destination's folder, like "{stem}.csv" or "{partner}/{stem}.csv"`)
	}
	for part := range strings.SplitSeq(name, "/") {
		if strings.HasPrefix(part, ".") || strings.HasPrefix(part, "~$") {
			return errors.New("a name that begins with . or ~$ would hide the file")
		}
		if len(part) > maxName {
			return fmt.Errorf("a file's name can have %d bytes, and this one would have %d; use a shorter `name`, such as one with {run}", maxName, len(part))
		}
	}
	return nil
}

// freeName is name with the delivery's id before its extension, which no other file has.
func freeName(name, id string) string {
	dir, base := path.Split(name)
	extension := path.Ext(base)
	if len(extension) > maxName/2 {
		extension = ""
	}
	stem, ending := strings.TrimSuffix(base, extension), "-"+id+extension
	return dir + strings.ToValidUTF8(stem[:min(len(stem), maxName-len(ending))], "") + ending
}
