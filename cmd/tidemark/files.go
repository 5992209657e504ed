package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tidemark/tidemark/benchstat"
)

// readResults reads a file, or standard input for "-". It gives up on an
// interrupt, which a read from a terminal or a pipe would not notice.
func readResults(ctx context.Context, path string) (*benchstat.Results, error) {
	var results *benchstat.Results
	done := make(chan error, 1)
	go func() {
		var err error
		if path == "-" {
			results, err = benchstat.Read(os.Stdin, "standard input")
		} else {
			results, err = benchstat.ReadFile(path)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return results, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// An outFile is a flag that names a file to write. The file changes only once
// all of its new content is on disk.
type outFile string

// Validate runs as the flags are parsed, so that a bad path costs no long run.
func (f outFile) Validate() error {
	if f == "" {
		return nil
	}
	path, info := f.resolve()
	switch {
	case info != nil && info.IsDir():
		return fmt.Errorf("cannot write %s: it is a directory", f)
	case info != nil && !info.Mode().IsRegular():
		return nil
	case info != nil:
		existing, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return f.explain(err)
		}
		existing.Close()
	}
	draft, err := createDraft(path)
	if err != nil {
		return f.explain(err)
	}
	return errors.Join(draft.Close(), os.Remove(draft.Name()))
}

// resolve follows links, so that it is their target that gets replaced. The
// information is nil if there is no such file yet.
func (f outFile) resolve() (string, fs.FileInfo) {
	info, err := os.Stat(string(f))
	if err != nil {
		return string(f), nil
	}
	if target, err := filepath.EvalSymlinks(string(f)); err == nil && info.Mode().IsRegular() {
		return target, info
	}
	return string(f), info
}

// sameAs reports whether writing f would replace the file at path.
func (f outFile) sameAs(path string) bool {
	_, info := f.resolve()
	other, err := os.Stat(path)
	return info != nil && err == nil && info.Mode().IsRegular() && os.SameFile(info, other)
}

func (f outFile) write(content []byte) error {
	if f == "" {
		return nil
	}
	path, info := f.resolve()
	if info != nil && !info.Mode().IsRegular() {
		return f.explain(os.WriteFile(path, content, 0o666)) // a pipe or a device
	}
	draft, err := createDraft(path)
	if err != nil {
		return f.explain(err)
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err == nil && info != nil {
		err = draft.Chmod(info.Mode().Perm())
	}
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return f.explain(err)
	}
	return f.explain(os.Rename(draft.Name(), path))
}

func createDraft(path string) (*os.File, error) {
	return os.OpenFile(path+"."+rand.Text()[:8]+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// explain names the user's file in place of the draft.
func (f outFile) explain(err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", f, err)
}
