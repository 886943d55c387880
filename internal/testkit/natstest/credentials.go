package natstest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
)

// must is for making keys and claims, which fails only by a mistake in this file.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile(t testing.TB, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Authority is the PEM files of a private CA, and of a certificate from it
// for 127.0.0.1 that a server or a client can use.
type Authority struct {
	CAFile, CertFile, KeyFile string
}

// NewAuthority makes one that nobody else trusts.
func NewAuthority(t testing.TB) Authority {
	t.Helper()
	caPublic, caKey, _ := ed25519.GenerateKey(nil)
	public, key, _ := ed25519.GenerateKey(nil)
	expiry := time.Now().Add(time.Hour)
	ca := &x509.Certificate{Subject: pkix.Name{CommonName: "test CA"}, NotAfter: expiry, IsCA: true, BasicConstraintsValid: true}
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "test"}, NotAfter: expiry, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	write := func(name, kind string, der []byte) string {
		return writeFile(t, name, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return Authority{
		CAFile:   write("ca.pem", "CERTIFICATE", must(x509.CreateCertificate(rand.Reader, ca, ca, caPublic, caKey))),
		CertFile: write("cert.pem", "CERTIFICATE", must(x509.CreateCertificate(rand.Reader, leaf, ca, public, caKey))),
		KeyFile:  write("key.pem", "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))),
	}
}

// Operator issues .creds files for one account that has JetStream.
type Operator struct {
	t                         testing.TB
	operator, system, account nkeys.KeyPair
}

// NewOperator makes one that nobody else trusts.
func NewOperator(t testing.TB) *Operator {
	return &Operator{t, must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount())}
}

// Configure makes a server admit only the operator's users. Pass it to Start.
func (o *Operator) Configure(options *server.Options) {
	system, account := jwt.NewAccountClaims(must(o.system.PublicKey())), jwt.NewAccountClaims(must(o.account.PublicKey()))
	account.Limits.DiskStorage, account.Limits.MemoryStorage = jwt.NoLimit, jwt.NoLimit
	resolver := &server.MemAccResolver{}
	for _, claims := range []*jwt.AccountClaims{system, account} {
		if err := resolver.Store(claims.Subject, must(claims.Encode(o.operator))); err != nil {
			o.t.Fatal(err)
		}
	}
	options.TrustedKeys = []string{must(o.operator.PublicKey())}
	options.AccountResolver, options.SystemAccount = resolver, system.Subject
}

// Creds returns the path of a new user's file. Empty permissions allow everything.
func (o *Operator) Creds(permissions jwt.Permissions) string {
	user := must(nkeys.CreateUser())
	claims := jwt.NewUserClaims(must(user.PublicKey()))
	claims.Permissions = permissions
	return writeFile(o.t, "user.creds", must(jwt.FormatUserConfig(must(claims.Encode(o.account)), must(user.Seed()))))
}
