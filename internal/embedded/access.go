package embedded

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/prometheus/procfs"

	"github.com/chute/chute/dynamic/queue"
)

// Guard gives settings that have no credentials the token that the data folder keeps, since every user
// of the machine can reach loopback. The first call makes it, so that one must come from the folder's owner.
func Guard(settings queue.Settings, dataDir string) (queue.Settings, error) {
	if settings.Creds+settings.Token+settings.Password != "" || settings.Listen == queue.ListenOff {
		return settings, nil
	}
	settings.OwnerIsFree = true
	path := filepath.Join(dataDir, "nats.token")
	kept, err := os.ReadFile(path)
	if settings.Token = strings.TrimSpace(string(kept)); errors.Is(err, fs.ErrNotExist) || err == nil && settings.Token == "" {
		settings.Token = rand.Text()
		err = os.WriteFile(path, []byte(settings.Token+"\n"), 0o600)
	}
	if err != nil {
		return settings, fmt.Errorf("the embedded NATS server has no token: %w", err)
	}
	return settings, nil
}

// SecretURL is where a consumer on this machine connects, with the token or password that lets it in.
func SecretURL(settings queue.Settings) (string, error) {
	host, port, err := settings.ListenAddress()
	if err != nil || port == 0 {
		return "", errors.New("the embedded NATS server has no address; set nats.listen to one like 127.0.0.1:4222")
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	address := url.URL{Scheme: "nats", Host: net.JoinHostPort(host, strconv.Itoa(port))}
	if settings.TLS != (queue.TLS{}) {
		address.Scheme = "tls"
	}
	if settings.Token != "" {
		address.User = url.User(settings.Token)
	} else if settings.User != "" {
		address.User = url.UserPassword(settings.User, settings.Password)
	}
	return strings.ReplaceAll(address.String(), ",", "%2C"), nil // clients take a comma for the start of another URL
}

// keyHolder admits the clients that can sign with one user's key. The server's
// own check of a .creds file needs an operator and accounts.
type keyHolder struct {
	verify func(nonce, signature []byte) error
}

func holderOf(credsFile string) (server.Authentication, error) {
	content, err := os.ReadFile(credsFile)
	if err != nil {
		return nil, err
	}
	key, err := jwt.ParseDecoratedUserNKey(content)
	if err != nil {
		return nil, err
	}
	return keyHolder{key.Verify}, nil
}

func (h keyHolder) Check(client server.ClientAuthentication) bool {
	signature, err := base64.RawURLEncoding.DecodeString(client.GetOpts().Sig)
	return err == nil && len(client.GetNonce()) > 0 && h.verify(client.GetNonce(), signature) == nil
}

// neighbours admits the clients that have the data folder's token, and those of the user who could read it there.
type neighbours struct {
	token string
	owner int
	port  func() int // the server's
}

func (n neighbours) Check(client server.ClientAuthentication) bool {
	if subtle.ConstantTimeCompare([]byte(client.GetOpts().Token), []byte(n.token)) == 1 {
		return true
	}
	from, _ := client.RemoteAddress().(*net.TCPAddr)
	return from != nil && from.IP.IsLoopback() && isUsers(from, n.port(), n.owner)
}

// isUsers reports whether Linux lists a connection to a loopback port as one user's. No other system lists any.
func isUsers(from *net.TCPAddr, port, user int) bool {
	const established = 1 // one that is closing is listed as root's
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return false
	}
	v4, _ := proc.NetTCP()  //nolint:staticcheck // netlink is quicker, for thousands of sockets
	v6, _ := proc.NetTCP6() //nolint:staticcheck // likewise
	listed := false
	for _, s := range append(v4, v6...) {
		if s.LocalAddr.Equal(from.IP) && s.LocalPort == uint64(from.Port) && s.RemPort == uint64(port) {
			// Another loopback address may have a connection between the same ports.
			if listed = s.St == established && s.UID == uint64(user); !listed {
				break
			}
		}
	}
	return listed
}
