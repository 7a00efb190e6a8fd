// Package crash turns a panic into an error. A provider that dies takes with it
// the ids of everything that it has just created, for all of its resources.
package crash

import (
	"fmt"
	"runtime/debug"
)

// Summary starts the diagnostic of a panic.
const Summary = "The provider crashed"

// Error is a panic.
type Error struct {
	value any
	stack []byte
}

func (e *Error) Error() string {
	return fmt.Sprintf("this is a bug in the provider; please report it with this text: %v\n\n%s", e.value, e.stack)
}

// Catch runs work, and returns its error, or its panic as an [*Error]. Every
// goroutine needs its own, since a panic can be caught only where it happens.
func Catch(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &Error{value: value, stack: debug.Stack()}
		}
	}()
	return work()
}
