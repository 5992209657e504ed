// Package scratchrepo makes the small git repositories that comparisons with a
// revision are tested and measured on.
package scratchrepo

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Files maps slash-separated paths to their content.
type Files map[string]string

// Create makes dir a repository of the module "example.com/subject", with files
// in its one commit.
func Create(dir string, files Files) error {
	files["go.mod"] = "module example.com/subject\n\ngo 1.24\n"
	if err := Write(dir, files); err != nil {
		return err
	}
	for _, args := range [][]string{{"init"}, {"add", "."}, {"commit", "-m", "Add the subject"}} {
		git := exec.Command("git", append([]string{"-c", "user.name=tidemark", "-c", "user.email=tidemark@example.com"}, args...)...)
		// Nothing is inherited: inside a git hook, the environment names another repository.
		git.Dir, git.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "PATH=" + os.Getenv("PATH")}
		if out, err := git.CombinedOutput(); err != nil {
			return fmt.Errorf("git %s: %w: %s", args[0], err, out)
		}
	}
	return nil
}

// Write changes the work tree.
func Write(dir string, files Files) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			return err
		}
	}
	return nil
}
