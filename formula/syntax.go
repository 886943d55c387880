package formula

// CheckSyntax finds the mistakes that show before the fields are known.
func CheckSyntax(source string) (err error) {
	defer catchMistake(&err)
	newCompiler(source, Scope{}).parse()
	return nil
}

// catchMistake, deferred, turns the compiler's refusal into an error.
func catchMistake(err *error) {
	if problem := recover(); problem != nil {
		found, ok := problem.(*mistake)
		if !ok {
			panic(problem)
		}
		*err = found
	}
}
