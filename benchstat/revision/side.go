package revision

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/benchstat"
)

// A side is the base or the work tree.
type side struct {
	name     string
	dir, bin string
	packages map[string]*testPackage // by import path
	trial    *benchstat.Results      // one iteration of each benchmark, to learn their names
	output   []byte                  // every sample so far
}

// A testPackage is what go list says of a package, and its test binary.
type testPackage struct {
	ImportPath, Dir           string
	TestGoFiles, XTestGoFiles []string

	binary string
}

// build compiles the side's packages that have benchmarks, and tries them once.
func (s *Builds) build(ctx context.Context, side *side) error {
	packages, err := s.list(ctx, side)
	if err != nil {
		return err
	}
	side.packages = map[string]*testPackage{}
	var trial []byte
	for i, pkg := range packages {
		pkg.binary = filepath.Join(side.bin, fmt.Sprintf("%s.%d.test.exe", path.Base(pkg.ImportPath), i))
		compile := s.command(ctx, side.dir, "go", "test", "-c", "-vet=off", "-buildvcs=false", "-o", pkg.binary, pkg.ImportPath)
		if _, err := output(ctx, compile); err != nil {
			return err
		}
		out, err := s.run(ctx, pkg, cmp.Or(s.config.Run, "."), "1x")
		if err != nil {
			return err
		}
		side.packages[pkg.ImportPath], trial = pkg, append(trial, out...)
	}
	side.trial, err = benchstat.Read(bytes.NewReader(trial), "trial run")
	if !errors.Is(err, benchstat.ErrNoResults) {
		return err
	}
	err = fmt.Errorf("no benchmark matches %q in %s", cmp.Or(s.config.Run, "."), strings.Join(s.config.Packages, " "))
	if side == s.old {
		return fmt.Errorf("%w, so there is %w", err, benchstat.ErrUndecided)
	}
	return err
}

// relativePatterns returns patterns that mean the same in the work tree and in the base's copy of it.
func relativePatterns(dir string, patterns []string) (relative []string, err error) {
	if len(patterns) == 0 {
		return []string{"./..."}, nil
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	for _, pattern := range patterns {
		if filepath.IsAbs(pattern) {
			if pattern, err = filepath.Rel(dir, pattern); err != nil {
				return nil, err
			}
			pattern = "./" + filepath.ToSlash(pattern)
		}
		if info, err := os.Stat(filepath.Join(dir, pattern)); err == nil && !info.IsDir() {
			return nil, fmt.Errorf("%s is a file; against a revision, name packages", pattern)
		}
		relative = append(relative, pattern)
	}
	return relative, nil
}

// list returns the packages that declare a benchmark. The base may lack a
// package that the work tree has.
func (s *Builds) list(ctx context.Context, side *side) ([]*testPackage, error) {
	args := []string{"list", "-find", "-buildvcs=false", "-json=ImportPath,Dir,TestGoFiles,XTestGoFiles"}
	if side == s.old {
		args = append(args, "-e")
	}
	out, err := output(ctx, s.command(ctx, side.dir, "go", slices.Concat(args, []string{"--"}, s.config.Packages)...))
	if err != nil {
		return nil, err
	}
	var packages []*testPackage
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		pkg := new(testPackage)
		if err := decoder.Decode(pkg); err != nil {
			return nil, fmt.Errorf("reading go list: %w", err)
		}
		if slices.ContainsFunc(slices.Concat(pkg.TestGoFiles, pkg.XTestGoFiles), pkg.mayHaveBenchmark) {
			packages = append(packages, pkg)
		}
	}
	return packages, nil
}

// mayHaveBenchmark leaves a file that it cannot read for the compiler to report.
func (p *testPackage) mayHaveBenchmark(file string) bool {
	source, err := os.ReadFile(filepath.Join(p.Dir, file))
	return err != nil || bytes.Contains(source, []byte("func Benchmark"))
}

// run runs pkg's benchmarks in pkg's directory, as go test does.
//
// It runs a fresh copy of the binary. Every process of one file shares that
// file's cached pages, and some files run a benchmark a third slower than others
// with the same bytes. Kept for all samples, such a file looks like a regression.
func (s *Builds) run(ctx context.Context, pkg *testPackage, pattern, benchTime string) ([]byte, error) {
	dir, err := os.MkdirTemp(s.scratch, "run-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) // Close reports what cannot be removed
	binary := filepath.Join(dir, filepath.Base(pkg.binary))
	if err := copyProgram(binary, pkg.binary); err != nil {
		return nil, err
	}
	out, err := output(ctx, s.command(ctx, pkg.Dir, binary,
		"-test.run=^$", "-test.bench="+pattern, "-test.benchtime="+benchTime, "-test.benchmem"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pkg.ImportPath, err)
	}
	return out, nil
}

// A job is the chosen parts of one benchmark function on one side.
type job struct {
	side     *side
	pkg      *testPackage
	patterns []string // none if the side lacks the function
}

func (s *Builds) sample(ctx context.Context, j job) error {
	if len(j.patterns) == 0 {
		return nil
	}
	out, err := s.run(ctx, j.pkg, strings.Join(j.patterns, "|"), s.config.BenchTime.String())
	j.side.output = append(j.side.output, out...)
	return err
}

// batches returns the old and the new job of each benchmark function in pairs.
// A function is the unit because each process pays for its setup, a GPU's included.
func (s *Builds) batches(pairs []benchstat.Pair) []*[2]job {
	var batches []*[2]job
	known := map[[2]string]*[2]job{}
	for _, pair := range pairs {
		function, _, _ := strings.Cut(pair.Name, "/")
		key := [2]string{pair.Group, function}
		if known[key] == nil {
			known[key] = &[2]job{{side: s.old}, {side: s.new}}
			batches = append(batches, known[key])
		}
		for i, b := range []*benchstat.Benchmark{pair.Old, pair.New} {
			if job := &known[key][i]; b != nil && job.side.packages[b.Package] != nil {
				job.pkg = job.side.packages[b.Package]
				job.patterns = append(job.patterns, exactly(b.Name))
			}
		}
	}
	return batches
}

// exactly returns the -bench pattern for the benchmark that is printed as name.
// A trailing "-8" may be GOMAXPROCS or part of the name itself.
func exactly(name string) string {
	procs, rest := benchstat.Procs(name)
	pattern := "^Benchmark" + strings.ReplaceAll(regexp.QuoteMeta(rest), "/", "$/^")
	if procs != "" {
		pattern += "(-" + procs + ")?"
	}
	return pattern + "$"
}
