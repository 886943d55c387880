package formula

import "github.com/expr-lang/expr/ast"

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

// IsPlainName reports whether a field's name can stand in a formula as it is.
func IsPlainName(name string) (plain bool) {
	var err error
	defer catchMistake(&err)
	identifier, ok := newCompiler(name, Scope{}).parse().(*ast.IdentifierNode)
	return ok && identifier.Value == name && name != "$env"
}
