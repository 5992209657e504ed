package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A fault replaces one piece of text in one file.
type fault struct {
	name      string
	file      string // from the module's root
	old, new  string // old must occur exactly once
	likeliest suite
}

// apply returns the file with the fault in it.
func (f fault) apply(root string) (string, error) {
	source, err := os.ReadFile(filepath.Join(root, f.file))
	if err != nil {
		return "", err
	}
	text := strings.ReplaceAll(string(source), "\r\n", "\n")
	if count := strings.Count(text, f.old); count != 1 {
		return "", fmt.Errorf("%s has %q %d times, not once", f.file, f.old, count)
	}
	return strings.Replace(text, f.old, f.new, 1), nil
}

// plant writes the faulty file into scratch, and returns the path of an overlay for the go command.
func (f fault) plant(root, scratch string) (string, error) {
	text, err := f.apply(root)
	if err != nil {
		return "", err
	}
	faulty, overlay := filepath.Join(scratch, "faulty.go"), filepath.Join(scratch, "overlay.json")
	replace, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(root, f.file): faulty}})
	return overlay, errors.Join(err, os.WriteFile(faulty, []byte(text), 0o600), os.WriteFile(overlay, replace, 0o600))
}
