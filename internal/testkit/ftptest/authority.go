package ftptest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"
)

// authority is the PEM files of a private CA and of its certificate for 127.0.0.1.
type authority struct{ caFile, certFile, keyFile string }

// newAuthority uses ECDSA, which TLS 1.0 knows too.
func newAuthority(t testing.TB) authority {
	t.Helper()
	newKey := func() *ecdsa.PrivateKey {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		must(t, err)
		return key
	}
	file := func(kind string) func([]byte, error) string {
		return func(der []byte, err error) string {
			must(t, err)
			return writeFile(t, "file.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
		}
	}
	caKey, key, expiry := newKey(), newKey(), time.Now().Add(time.Hour)
	ca := &x509.Certificate{Subject: pkix.Name{CommonName: "FTP test CA"}, NotAfter: expiry, IsCA: true, BasicConstraintsValid: true}
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "FTP test"}, NotAfter: expiry, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	return authority{
		caFile:   file("CERTIFICATE")(x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)),
		certFile: file("CERTIFICATE")(x509.CreateCertificate(rand.Reader, leaf, ca, key.Public(), caKey)),
		keyFile:  file("PRIVATE KEY")(x509.MarshalPKCS8PrivateKey(key)),
	}
}
