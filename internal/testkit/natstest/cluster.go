package natstest

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/chute/chute/internal/testkit/porttest"
	"github.com/chute/chute/internal/testkit/proxytest"
)

// StartCluster runs size servers, and returns once they have a leader that knows them all.
func StartCluster(t testing.TB, size int) []*Server {
	t.Helper()
	// A clustered server must be given a route, so the first gets one that leads nowhere.
	servers := make([]*Server, size)
	nowhere := proxytest.New(t, "")
	for i := range servers {
		port := porttest.Free(t)
		servers[i] = Start(t, func(options *server.Options) {
			options.ServerName = fmt.Sprint("server-", i)
			options.Cluster = server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: port}
			options.Routes = []*url.URL{{Scheme: "nats-route", Host: nowhere.Addr()}}
			if i > 0 {
				options.Routes[0].Host = servers[0].running.ClusterAddr().String()
			}
		})
	}
	leads := func(s *Server) bool {
		return s.running.JetStreamIsLeader() && len(s.running.JetStreamClusterPeers()) == size
	}
	for deadline := time.Now().Add(patience); !slices.ContainsFunc(servers, leads); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the NATS cluster elected no leader")
		}
	}
	return servers
}

// URLs is the servers' addresses, as nats.url takes them.
func URLs(servers []*Server) string {
	urls := make([]string, len(servers))
	for i, s := range servers {
		urls[i] = s.URL()
	}
	return strings.Join(urls, ",")
}

// Leader waits until one of the running servers leads a stream, and returns it.
func Leader(t testing.TB, servers []*Server, stream string) *Server {
	t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		for _, s := range servers {
			if s.running != nil && s.running.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, stream) {
				return s
			}
		}
	}
	t.Fatalf("the stream %s has no leader", stream)
	return nil
}
