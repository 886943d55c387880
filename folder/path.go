package folder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// LocalPath is where a path in chute.yaml leads: from the user's home if it
// begins with ~/, and from the project if it is relative.
func LocalPath(projectDir, name string) (string, error) {
	if name == "~" || strings.HasPrefix(name, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("begins with ~, but %w; give the whole path", err)
		}
		return filepath.Join(home, name[1:]), nil
	}
	if filepath.IsAbs(name) {
		return filepath.Clean(name), nil
	}
	return filepath.Join(projectDir, name), nil
}

// mistakenForLocal matches the ways to name a server's folder that would make a
// local one, where no file would ever come: user@host:dir, sftp:/host and \\host\share.
var mistakenForLocal = regexp.MustCompile(`(?i)^([^/@]+@[^/:]+:|(s?ftp|ftpe?s|smb):|\\\\)`)

// LocalDir is LocalPath for a setting that could also have been a URL.
func LocalDir(projectDir, dir string) (string, error) {
	if !filepath.IsAbs(dir) && mistakenForLocal.MatchString(dir) {
		return "", errors.New("looks like a folder on a server; write it as sftp://user@host/folder or smb://user@host/share/folder, or begin a local one with ./")
	}
	return LocalPath(projectDir, dir)
}
