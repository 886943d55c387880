package queue

import (
	"crypto/tls"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/chute/chute/internal/testkit/natstest"
)

func checkOf(t *testing.T, settings Settings) error {
	t.Helper()
	_, err := connect(t, settings).Check(t.Context())
	if err != nil && strings.Contains(err.Error(), "SECRET") {
		t.Errorf("the secret is in %v", err)
	}
	return err
}

func wantDelivery(t *testing.T, settings Settings) {
	t.Helper()
	r := &rig{TB: t, client: connect(t, settings)}
	receipt := r.deliver(r.writer(), r.place("run.1", 3))[0]
	if got := r.tail(subject, TailOptions{After: receipt.First - 1}); len(got) != 3 {
		t.Errorf("the queue has sequences %v", got)
	}
}

func TestTokensAndPasswords(t *testing.T) {
	s := natstest.Start(t, func(o *server.Options) { o.Authorization = "SECRET" })
	wantDelivery(t, Settings{URL: s.URL(), Token: "SECRET"})
	wantRefusal(t, checkOf(t, Settings{URL: s.URL(), Token: "SECRET2"}), "refused the credentials")
	wantRefusal(t, checkOf(t, Settings{URL: s.URL()}), "refused the credentials")

	s = natstest.Start(t, func(o *server.Options) { o.Username, o.Password = "chute", "SECRET" })
	wantDelivery(t, Settings{URL: s.URL(), User: "chute", Password: "SECRET"})
	check(t, checkOf(t, Settings{URL: "nats://chute:SECRET@" + s.Addr()}))
	wantRefusal(t, checkOf(t, Settings{URL: "nats://chute:SECRET2@" + s.Addr()}), "refused the credentials")
}

func TestCredsWithThePermissionsThatTheManualLists(t *testing.T) {
	operator := natstest.NewOperator(t)
	s := natstest.Start(t, operator.Configure)
	allowed := manualBlocks("text")[0]
	publish, subscribe, _ := strings.Cut(strings.TrimPrefix(allowed, "publish:"), "subscribe:")
	creds := operator.Creds(jwt.Permissions{
		Pub: jwt.Permission{Allow: strings.Fields(publish)},
		Sub: jwt.Permission{Allow: strings.Fields(subscribe)[:1]}, // the advisories are optional
	})
	check(t, checkOf(t, Settings{URL: s.URL(), Creds: creds}))
	wantDelivery(t, Settings{URL: s.URL(), Creds: creds})
	wantRefusal(t, checkOf(t, Settings{URL: s.URL(), Creds: natstest.NewOperator(t).Creds(jwt.Permissions{})}), "refused the credentials")
}

func TestAMissingPermissionIsNamed(t *testing.T) {
	t.Parallel()
	operator := natstest.NewOperator(t)
	s := natstest.Start(t, operator.Configure)
	creds := operator.Creds(jwt.Permissions{Pub: jwt.Permission{Deny: []string{"$JS.API.INFO"}}})
	wantText(t, checkOf(t, Settings{URL: s.URL(), Creds: creds}), "$JS.API.INFO", "give chute's user that permission")
}

func TestTLSWithAPrivateAuthority(t *testing.T) {
	ca, stranger := natstest.NewAuthority(t), natstest.NewAuthority(t)
	files := TLS{CAFile: ca.CAFile, CertFile: ca.CertFile, KeyFile: ca.KeyFile}
	s := natstest.Start(t, func(o *server.Options) { o.TLSConfig, o.TLSTimeout = must(files.Config()), 10 })
	wantDelivery(t, Settings{URL: s.URL(), TLS: TLS{CAFile: ca.CAFile}})
	for _, settings := range []Settings{
		{URL: s.URL()},
		{URL: "tls://" + s.Addr()},
		{URL: s.URL(), TLS: TLS{CAFile: stranger.CAFile}},
		{URL: strings.Replace(s.URL(), "127.0.0.1", "localhost", 1), TLS: TLS{CAFile: ca.CAFile}},
	} {
		wantRefusal(t, checkOf(t, settings), "not trusted", "ca_file")
	}

	mutual := natstest.Start(t, func(o *server.Options) {
		o.TLSConfig, o.TLSTimeout = must(files.Config()), 10
		o.TLSConfig.ClientCAs, o.TLSConfig.ClientAuth = o.TLSConfig.RootCAs, tls.RequireAndVerifyClientCert
	})
	wantDelivery(t, Settings{URL: mutual.URL(), TLS: files})
	wantText(t, checkOf(t, Settings{URL: mutual.URL(), TLS: TLS{CAFile: ca.CAFile}}), "cert_file")

	wantRefusal(t, checkOf(t, Settings{URL: natstest.Start(t).URL(), TLS: TLS{Required: true}}), "does not offer TLS")
}

func TestServersThatCanNeverWorkAreRefused(t *testing.T) {
	s := natstest.Start(t, func(o *server.Options) { o.JetStream = false })
	wantRefusal(t, checkOf(t, Settings{URL: s.URL()}), "--jetstream")
	s = natstest.Start(t, func(o *server.Options) {
		check(t, o.ProcessConfigString("accounts: {A: {users: [{user: a}]}}\nno_auth_user: a"))
	})
	wantRefusal(t, checkOf(t, Settings{URL: s.URL()}), "off for this NATS account")
	for _, old := range []string{"2.9.10", "2.12.4", "1.40.0", ""} {
		wantRefusal(t, checkVersion(old), "2.14 or later")
	}
	for _, recent := range []string{"2.14.0-RC.1", "2.100.0", "3.0.0"} {
		check(t, checkVersion(recent))
	}
}

func TestAClientWaitsForItsServer(t *testing.T) {
	s := natstest.Start(t)
	s.Stop()
	c := connect(t, Settings{URL: "nats://a:SECRET@" + s.Addr()})
	_, err := c.MaxPayload(t.Context())
	if wantText(t, err, "can't reach NATS at "+s.Addr(), "start the server"); isRefusal(err) || c.Epoch() != 0 {
		t.Fatalf("got refusal %v in epoch %d", err, c.Epoch())
	}
	s.Restart()
	<-c.Reconnected()
	must(c.Check(t.Context()))
	c.Close()
	_, err = c.Check(t.Context())
	wantText(t, err, "closed")
}
