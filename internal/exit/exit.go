// Package exit holds the exit codes and the error that carries one.
package exit

import "errors"

// Code is a process exit code, and an error whose cause has already been printed.
type Code int

// The codes that scripts can rely on.
const (
	OK         Code = 0
	Problem    Code = 1 // an error finding, a difference, or an operation that had to stop after a write
	CannotRun  Code = 2 // usage, connection, rights, an unreadable file
	Refused    Code = 3 // this run changed nothing
	InProgress Code = 4 // at --timeout or Ctrl-C
)

func (Code) Error() string { return "see the output above" }

// Of returns the code for an error, and whether its text still has to be printed.
func Of(err error) (code Code, unprinted bool) {
	if err == nil {
		return OK, false
	}
	if code, ok := errors.AsType[Code](err); ok {
		return code, false
	}
	return CannotRun, true
}
