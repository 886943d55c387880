package natstest

import (
	"fmt"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/chute/chute/internal/testkit/proxytest"
)

// StartCluster runs size servers, and returns once they have a leader that knows them all.
func StartCluster(t testing.TB, size int) []*Server {
	t.Helper()
	// A clustered server must be given a route, so the first gets one that leads nowhere.
	servers := make([]*Server, size)
	nowhere := proxytest.New(t, "")
	for i := range servers {
		servers[i] = Start(t, func(options *server.Options) {
			options.ServerName = fmt.Sprint("server-", i)
			options.Cluster = server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: server.RANDOM_PORT}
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
