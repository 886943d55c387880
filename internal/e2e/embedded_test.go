//go:build unix

package e2e

import (
	"fmt"
	"net/url"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/chute/chute/internal/testkit/natstest"
	"github.com/chute/chute/internal/testkit/porttest"
)

func TestTheEmbeddedServerIsClosedByDefault(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{nats: embedded}, "A")
	p.env = []string{fmt.Sprint("CHUTE_NATS_LISTEN=127.0.0.1:", porttest.Free(t))}
	printed := p.natsURL() // before any daemon has run
	address, err := url.Parse(printed)
	check(t, err)
	var sent []string
	for _, id := range series("A", 2) {
		d := p.start()
		p.drop(id+".csv", payments(id))
		p.awaitRest()
		sent = append(sent, id)
		wantList(t, "the queue", idsIn(natstest.ReadAll(t, printed, "q.A")), sent)
		wantText(t, p.must("tail"), sent...)
		if runtime.GOOS == "linux" { // the daemon's own user needs no token
			wantList(t, "the queue", idsIn(natstest.ReadAll(t, "nats://"+address.Host, "q.A")), sent)
		}
		if d.stop(); strings.Contains(d.log.String(), address.User.Username()) {
			t.Errorf("the log has the token:\n%s", &d.log)
		}
	}
	for name, want := range map[string]os.FileMode{".chute": 0o700, ".chute/nats.token": 0o600} {
		if info, err := os.Stat(p.path(name)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s is %v, with error %v", name, info, err)
		}
	}

	p.env = []string{"CHUTE_NATS_LISTEN=0.0.0.0:0"}
	wantText(t, p.fails("run", "--once"), "would let other machines")
	p.env = []string{"CHUTE_NATS_URL=" + printed}
	said := p.fails("nats")
	wantText(t, said, "no embedded server")
	wantHidden(t, "the refusal", said, address.User.Username())
}

func TestCommandsReachAnEmbeddedServerWithItsOwnCredentialsAndCertificate(t *testing.T) {
	t.Parallel()
	ca := natstest.NewAuthority(t)
	top := fmt.Sprintf(`nats: {user: me, password: "p@ss/w,rd", tls: {cert_file: %q, key_file: %q}}`, ca.CertFile, ca.KeyFile)
	p := newProject(t, setup{nats: embedded, top: top}, "A")
	p.start()
	p.drop("a.csv", payments("A1"))
	p.awaitRest()
	wantText(t, p.must("tail"), "A1")
	wantList(t, "the queue", idsIn(natstest.ReadAll(t, p.natsURL(), "q.A", nats.RootCAs(ca.CAFile))), []string{"A1"})
}
