// Package e2e tests the chute binary from outside, as its users meet it: through
// folders, queues, SQL, signals and the command line. Every server is real, and
// on a free loopback port.
//
// With go test -race the binary is built with the race detector too.
// CHUTE_BINARY names a binary to test instead, and CHUTE_SEED varies the kills.
package e2e
