// Package examples holds the projects that init writes and demo runs.
package examples

import "embed"

// Files has one folder for each example.
//
//go:embed ach allowance cards mainframe orders response
var Files embed.FS
