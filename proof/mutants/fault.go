package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidemark/tidemark/proof/internal/overlay"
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
	return overlay.Write(scratch, map[string]string{filepath.Join(root, f.file): text})
}
