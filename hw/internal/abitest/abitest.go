// Package abitest checks Go layouts and constants against a vendor's C headers
// by compiling static assertions, so that the tests need no cgo.
package abitest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Check fails the test unless each C constant expression in want has its Go
// value. The prelude holds the #include lines. The environment variable named
// by includeVar lists the header directories; without it the test is skipped.
func Check(t *testing.T, includeVar, prelude string, want map[string]int64) {
	t.Helper()
	includes := filepath.SplitList(os.Getenv(includeVar))
	if len(includes) == 0 {
		t.Skipf("%s names no headers; hw/standin/run sets it", includeVar)
	}
	args := []string{"-fsyntax-only", "-x", "c", "-"}
	for _, dir := range includes {
		args = append(args, "-I", dir)
	}
	var source strings.Builder
	fmt.Fprintf(&source, "#include <stddef.h>\n%s\n", prelude)
	for expression, value := range want {
		fmt.Fprintf(&source, "_Static_assert((long long)(%s) == %dLL, %q);\n",
			expression, value, fmt.Sprintf("Go has %d for %s", value, expression))
	}
	compile := exec.CommandContext(t.Context(), "gcc", args...)
	compile.Stdin = strings.NewReader(source.String())
	if output, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("gcc: %v\n%s", err, output)
	}
}
