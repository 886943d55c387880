//go:build !unix

package main

import "os"

// peakBytes is unknown here.
func peakBytes(*os.ProcessState) int { return 0 }
