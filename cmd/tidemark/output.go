package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// An outFile is a flag that names a file to write, or standard output by "-". A
// file changes only once all of its new content is on disk.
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
	case f.isStream():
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
	if path == "-" {
		other, err = os.Stdin.Stat()
	}
	return info != nil && err == nil && info.Mode().IsRegular() && os.SameFile(info, other)
}

// standard returns the standard stream that f names, if any.
func (f outFile) standard() *os.File {
	if f == "-" {
		return os.Stdout
	}
	_, info := f.resolve()
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if other, err := stream.Stat(); info != nil && err == nil && os.SameFile(info, other) {
			return stream
		}
	}
	return nil
}

// isStream reports whether f is added to and not replaced: a pipe, a device, or a file that the shell holds open.
func (f outFile) isStream() bool {
	_, info := f.resolve()
	return f.standard() != nil || info != nil && (!info.Mode().IsRegular() || strings.HasPrefix(string(f), "/dev/fd/"))
}

// keep saves the results of a run. Those of one that stopped short say so, and never replace a file.
func (f outFile) keep(results []byte, failure error) error {
	if failure == nil {
		return f.write(results)
	}
	if len(results) == 0 {
		return nil
	}
	if _, info := f.resolve(); info != nil && !f.isStream() {
		fmt.Fprintf(os.Stderr, "%s is unchanged; what was measured is in %[1]s.partial\n", f)
		f += ".partial"
	}
	return f.write(fmt.Appendf(nil, "%sFAIL: stopped short\n", results))
}

func (f outFile) write(content []byte) error {
	switch {
	case f == "":
		return nil
	case f.isStream():
		return f.explain(f.add(content))
	}
	return f.explain(f.replace(content))
}

func (f outFile) add(content []byte) (err error) {
	stream := f.standard()
	if stream == nil {
		if stream, err = os.OpenFile(string(f), os.O_WRONLY|os.O_APPEND, 0); err != nil {
			return err
		}
		defer stream.Close()
	}
	_, err = stream.Write(content)
	return err
}

func (f outFile) replace(content []byte) error {
	path, info := f.resolve()
	draft, err := createDraft(path)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err == nil && info != nil {
		err = draft.Chmod(info.Mode().Perm())
	}
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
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
