package keys

func isMountedSecret(string) bool { return false }
