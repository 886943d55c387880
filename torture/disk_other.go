//go:build !linux

package main

import (
	"errors"
	"os"
)

var errNotLinux = errors.New("the torture runs only on Linux")

func mount(string, int64) error        { return errNotLinux }
func unmount(string) error             { return errNotLinux }
func freeBytes(string) (int64, error)  { return 0, errNotLinux }
func takeAllBut(*os.File, int64) error { return errNotLinux }
