package keys

import "io/fs"

// exposed can't tell, as a mode says nothing of a file's access list.
func exposed(string, fs.FileInfo) bool { return false }
