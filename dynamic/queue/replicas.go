package queue

import (
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// maxReplicas is JetStream's limit.
const maxReplicas = 5

// The server's error codes about replicas.
const (
	codeNoPeers       jetstream.ErrorCode = 10005
	codeNotClustered  jetstream.ErrorCode = 10074
	codeReconfiguring jetstream.ErrorCode = 10226
)

func (s Settings) checkReplicas() error {
	switch {
	case s.Replicas < 0 || s.Replicas > maxReplicas:
		return fmt.Errorf("must be from 1 to %d; 3 outlasts the loss of one server, and 5 of two", maxReplicas)
	case s.Replicas > 1 && s.URL == "":
		return errors.New("the embedded server is alone, and keeps one copy; set url to a cluster, or remove replicas")
	}
	return nil
}

// lacksReplicas reports whether a stream has fewer copies than nats.replicas asks for.
func (c *Client) lacksReplicas(s *snapshot) bool { return s.Config.Replicas < c.settings.Replicas }

// needsReplicas is for chute's own stream, whose replicas it raises and never lowers.
func (c *Client) needsReplicas(s *snapshot) bool {
	return s.stream == c.own && s.exists() && c.lacksReplicas(s)
}

func (c *Client) refuseUnclustered() error {
	return refuse("nats.replicas is %d, but %s is not in a cluster; run %[1]d servers as one, or remove nats.replicas",
		c.settings.Replicas, c.settings)
}

// checkCluster says what stands in the way of the replicas that chute's stream is yet to get.
func (c *Client) checkCluster(l *link, own *snapshot) (warnings []string, err error) {
	wanted := c.settings.Replicas
	if wanted <= 1 || !c.lacksReplicas(own) {
		return nil, nil
	}
	// A server without JetStream may be a leaf of a cluster that has it.
	if l.conn.ConnectedClusterName() == "" && l.hasJetStream() {
		return nil, c.refuseUnclustered()
	}
	if own.exists() {
		warnings = append(warnings, fmt.Sprintf("the stream %s has %d of the %d replicas in nats.replicas; chute adds the rest before it next sends to it",
			own.stream.name, own.Config.Replicas, wanted))
	}
	// This is no refusal, as servers may be starting, or may not advertise themselves.
	if known := len(l.conn.Servers()); known < wanted {
		warnings = append(warnings, fmt.Sprintf("nats.replicas is %d, but the cluster shows only %d of that many servers; "+
			"chute sends nothing until it has them all, so start the rest, or lower nats.replicas", wanted, known))
	}
	return warnings, nil
}

// replicaWarnings tells of copies that are out of use, and of another's stream with too few.
func (c *Client) replicaWarnings(s *snapshot) (warnings []string) {
	if s.stream != c.own && c.lacksReplicas(s) {
		warnings = append(warnings, fmt.Sprintf("the stream %s has %d of the %d replicas in nats.replicas, and chute does not change it; edit its replicas",
			s.stream.name, s.Config.Replicas, c.settings.Replicas))
	}
	if s.Cluster == nil {
		return warnings
	}
	for _, peer := range s.Cluster.Replicas {
		if peer.Offline {
			warnings = append(warnings, fmt.Sprintf("the replica of the stream %s on %s is offline; start that server before another fails", s.stream.name, peer.Name))
		}
	}
	return warnings
}

func (s *snapshot) clustered() bool  { return s.Cluster != nil && s.Cluster.Name != "" }
func (s *snapshot) leaderless() bool { return s.clustered() && s.Cluster.Leader == "" }
