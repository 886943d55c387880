// Package desk is what people do with a project. The command line and the console share it.
package desk

import "github.com/chute/chute/internal/project"

// Desk is a project with its database open.
type Desk struct {
	*project.Project
	DB *project.Database
}
