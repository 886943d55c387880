package proxytest

import (
	"io"
	"net"
	"testing"
	"time"
)

func TestHeldDataArrivesAfterItsSenderHasGone(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	proxy := New(t, listener.Addr().String())
	client, err := net.Dial("tcp", proxy.Addr())
	if err != nil {
		t.Fatal(err)
	}
	server, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	_, _ = client.Write([]byte("a"))
	if _, err := server.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}

	release := proxy.Hold()
	_, _ = client.Write([]byte("late"))
	client.Close()
	_ = server.SetReadDeadline(time.Now().Add(50 * time.Millisecond))
	if got, err := io.ReadAll(server); len(got) > 0 || err == nil {
		t.Fatalf("while held, got %q and %v", got, err)
	}
	release()
	_ = server.SetReadDeadline(time.Time{})
	if got, err := io.ReadAll(server); string(got) != "late" || err != nil {
		t.Errorf("got %q and %v", got, err)
	}
}
