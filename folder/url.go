package folder

import (
	"errors"
	"io/fs"
	"net"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// URL is a folder on a server.
type URL struct {
	Scheme   string
	User     string
	Password Secret // Server.Resolve takes it over
	Host     string // in lower case
	Port     int
	// Path is clean. It is relative to the folder that the user starts in if the
	// URL has no path (".") or begins it with /~/, and absolute otherwise.
	Path string

	usualPort int
}

// IsURL tells a server's folder from a local one.
func IsURL(text string) bool { return strings.Contains(text, "://") }

// unfitForLogin is what net/url refuses unescaped in a user, such as the \ of CORP\acme.
var unfitForLogin = regexp.MustCompile(`[^!#-;=?-Z_a-z~[:cntrl:]]`)

// ParseURL never repeats its input in an error, since a URL may hold a password.
func ParseURL(text string, usualPort int) (URL, error) {
	scheme, rest, _ := strings.Cut(text, "://")
	authority, below, _ := strings.Cut(rest, "/")
	login := authority[:max(0, strings.LastIndex(authority, "@"))]
	u, err := url.Parse(scheme + "://" + unfitForLogin.ReplaceAllStringFunc(login, url.PathEscape) + rest[len(login):])
	// An @ in the path may end a password that has a slash in it.
	hidesPassword := strings.Contains(below, "@") && (login == "" || strings.Contains(login, ":"))
	if err != nil || u.Hostname() == "" || strings.ContainsAny(text, "?#") || hidesPassword {
		return URL{}, errors.New("must look like sftp://user@host/folder or sftp://user@host:2222/folder; put a password " +
			"in the key password, and write %, ?, # and a path's @ as %25, %3F, %23 and %40")
	}
	at := URL{Scheme: u.Scheme, User: u.User.Username(), Host: strings.ToLower(u.Hostname()), Port: usualPort, usualPort: usualPort}
	password, _ := u.User.Password()
	at.Password = Secret(password)
	if u.Port() != "" {
		if at.Port, err = strconv.Atoi(u.Port()); err != nil || at.Port < 1 || at.Port > 65535 {
			return URL{}, errors.New("has a port that is not between 1 and 65535")
		}
	}
	return at.At(u.Path), nil
}

// At is another folder of the same server, by its path as a URL spells it.
func (u URL) At(urlPath string) URL {
	if u.Path = path.Clean(urlPath); urlPath == "/~" || strings.HasPrefix(urlPath, "/~/") {
		u.Path = path.Clean("." + urlPath[2:])
	}
	return u
}

// Address is the host and port to dial.
func (u URL) Address() string { return net.JoinHostPort(u.Host, strconv.Itoa(u.Port)) }

// Locate returns the server's name for a path below the folder, and fs.ErrInvalid for one that leaves it.
func (u URL) Locate(name string) (string, error) {
	if clean := path.Clean(name); path.IsAbs(clean) || clean == ".." || strings.HasPrefix(clean, "../") {
		return "", &fs.PathError{Op: "find", Path: name, Err: fs.ErrInvalid}
	}
	return path.Join(u.Path, name), nil
}

// String has no password, and is the same however the URL was spelt.
func (u URL) String() string {
	text := u.Scheme + "://"
	if u.User != "" {
		text += u.User + "@"
	}
	text += strings.TrimSuffix(u.Address(), ":"+strconv.Itoa(u.usualPort))
	switch {
	case u.Path == ".":
		return text
	case path.IsAbs(u.Path):
		return text + u.Path
	default:
		return text + "/~/" + u.Path
	}
}
