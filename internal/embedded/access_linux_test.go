package embedded

import (
	"errors"
	"net"
	"os"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/chute/chute/internal/testkit/natstest"
)

func TestOnlyTheOwnerNeedsNoToken(t *testing.T) {
	me := os.Geteuid()
	for _, c := range []struct {
		owner int
		token string
		want  error
	}{{me, "", nil}, {me + 1, "", nats.ErrAuthorization}, {me + 1, "guess", nats.ErrAuthorization}, {me + 1, "secret", nil}} {
		url := natstest.Start(t, func(o *server.Options) {
			o.CustomClientAuthentication = neighbours{"secret", c.owner, func() int { return o.Port }}
		}).URL()
		conn, err := nats.Connect(url, nats.Token(c.token), nats.Timeout(time.Minute))
		if conn.Close(); !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestAClosedConnectionIsNobodys(t *testing.T) {
	listener, err := net.Listen("tcp", anyPort)
	check(t, err)
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	check(t, err)
	from, port := conn.LocalAddr().(*net.TCPAddr), listener.Addr().(*net.TCPAddr).Port
	if !isUsers(from, port, os.Geteuid()) || isUsers(from, port+1, os.Geteuid()) {
		t.Error("the open connection was mistaken")
	}
	if check(t, conn.Close()); isUsers(from, port, os.Geteuid()) || isUsers(from, port, 0) {
		t.Error("the closed connection still counts")
	}
}
