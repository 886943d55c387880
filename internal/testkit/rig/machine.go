package rig

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/dustin/go-humanize"
)

// Machine describes this one, for the reader of a figure.
func Machine() string {
	facts := []string{fmt.Sprintf("%s/%s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())}
	if model := systemFact("/proc/cpuinfo", "model name"); model != "" {
		facts = append(facts, model)
	}
	if size, err := humanize.ParseBytes(strings.Replace(systemFact("/proc/meminfo", "MemTotal"), "kB", "KiB", 1)); err == nil {
		facts = append(facts, humanize.IBytes(size)+" of memory")
	}
	return strings.Join(facts, ", ")
}

// systemFact is empty on a system without the file.
func systemFact(file, key string) string {
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
