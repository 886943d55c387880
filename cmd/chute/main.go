// Command chute turns the files that partners drop in folders into messages on queues.
package main

import (
	"os"

	"github.com/chute/chute/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
