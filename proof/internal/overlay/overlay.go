// Package overlay lets the go command build changed files in the place of the tree's.
package overlay

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// ModuleRoot is the folder of the module that the command runs in.
func ModuleRoot(ctx context.Context) (string, error) {
	dir, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return "", fmt.Errorf("go list -m: %w", err)
	}
	return strings.TrimSpace(string(dir)), nil
}

// Write stores texts, which are keyed by the paths that they replace, in scratch. It returns the value for -overlay.
func Write(scratch string, texts map[string]string) (string, error) {
	replace := map[string]string{}
	for original, text := range texts {
		changed := filepath.Join(scratch, fmt.Sprint(len(replace), ".go"))
		if err := os.WriteFile(changed, []byte(text), 0o600); err != nil {
			return "", err
		}
		replace[original] = changed
	}
	listing, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(scratch, "overlay.json")
	return path, os.WriteFile(path, listing, 0o600)
}
