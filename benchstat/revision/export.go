package revision

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// export writes the base's files into the scratch directory, and returns the
// directory there that answers to Dir. It goes through an index of its own:
// git worktree would write to the repository, and git archive leaves files out.
func (s *Builds) export(ctx context.Context) (dir, commit string, err error) {
	git := func(dir string, args ...string) (string, error) {
		cmd := s.command(ctx, dir, "git", append([]string{
			"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c", "core.fsmonitor=false",
			"-c", "core.hooksPath=" + os.DevNull,
		}, args...)...)
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+filepath.Join(s.scratch, "index"))
		out, err := output(ctx, cmd)
		return strings.TrimRight(string(out), "\r\n"), err
	}
	place, err := git(s.config.Dir, "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return "", "", fmt.Errorf("comparing with a revision needs a git work tree: %w", err)
	}
	top, prefix, _ := strings.Cut(place, "\n")
	commit, err = git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", s.config.Base+"^{commit}")
	if ctx.Err() != nil {
		return "", "", ctx.Err()
	}
	if err != nil {
		return "", "", fmt.Errorf("%q is not a commit in this repository; a shallow clone may need git fetch first", s.config.Base)
	}
	tree := filepath.Join(s.scratch, "tree")
	if _, err := git(top, "read-tree", commit); err != nil {
		return "", "", err
	}
	if _, err := git(top, "checkout-index", "--all", "--prefix="+filepath.ToSlash(tree)+"/"); err != nil {
		return "", "", err
	}
	dir = filepath.Join(tree, prefix)
	if _, err := os.Stat(dir); err != nil {
		return "", "", fmt.Errorf("%s has no directory %q", s.config.Base, prefix)
	}
	return dir, commit, nil
}
