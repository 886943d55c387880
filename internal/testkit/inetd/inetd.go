// Package inetd serves loopback connections, each by a process or a function of its own.
package inetd

import (
	"context"
	"errors"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"sync"
)

// Server listens on a free port of 127.0.0.1 from the moment that it is returned.
type Server struct {
	listener net.Listener
	cancel   func()
	running  sync.WaitGroup
}

// Serve calls serve for each connection. ctx ends when the server is closed.
func Serve(serve func(ctx context.Context, conn *net.TCPConn)) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{listener: listener, cancel: cancel}
	s.running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			s.running.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { conn.Close() })()
				serve(ctx, conn.(*net.TCPConn))
			})
		}
	})
	return s, nil
}

// Run starts a program for each connection, which is its standard input and output.
func Run(log io.Writer, program string, args ...string) (*Server, error) {
	return Serve(func(ctx context.Context, conn *net.TCPConn) {
		socket, err := conn.File()
		if err != nil {
			return
		}
		defer socket.Close()
		command := exec.CommandContext(ctx, program, args...)
		command.Stdin, command.Stdout, command.Stderr = socket, socket, log
		isolate(command)
		_ = command.Run() // the client is told by the connection's end
	})
}

// Find looks for a program on the PATH and where Debian keeps servers.
func Find(program string) (string, error) {
	found, err := exec.LookPath(program)
	if errors.Is(err, exec.ErrNotFound) {
		if found, sbinErr := exec.LookPath(filepath.Join("/usr/sbin", program)); sbinErr == nil {
			return found, nil
		}
	}
	return found, err
}

// Addr is the server's host and port.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Close ends every connection, and waits for whatever served it.
func (s *Server) Close() {
	s.listener.Close()
	s.cancel()
	s.running.Wait()
}
