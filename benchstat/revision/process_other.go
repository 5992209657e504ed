//go:build !unix

package revision

import "os/exec"

// cancelWithDescendants has nothing to do: Windows sends Ctrl-C to every
// process on the console.
func cancelWithDescendants(*exec.Cmd) {}
