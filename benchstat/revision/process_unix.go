//go:build unix

package revision

import (
	"os/exec"
	"syscall"
)

// cancelWithDescendants gives cmd a process group to kill, since the compilers
// that go starts would outlive it.
func cancelWithDescendants(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
