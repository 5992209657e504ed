package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEveryFaultFitsTheCode(t *testing.T) {
	for _, f := range allFaults() {
		if _, err := f.apply("../.."); err != nil {
			t.Errorf("%s: %v", f.name, err)
		}
	}
}

func TestOnlyATestThatTheFaultBreaksCountsAsCatchingIt(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"go.mod": "module subject\n",
		"a.go":   "package subject\nconst tested, untested = 1, 2\n",
		"a_test.go": `package subject
			import "testing"
			func TestSound(t *testing.T) { if tested != 1 { t.Fail() } }
			func TestBroken(t *testing.T) { t.Fail() }`,
	} {
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	sound := suite{pkg: ".", run: "Sound"}
	var report strings.Builder
	err := hunt(t.Context(), &report, root, []fault{
		{"noticed", "a.go", "1,", "3,", sound},
		{"unnoticed", "a.go", "2", "3", sound},
		{"invalid", "a.go", "2", "(", sound},
		{"stale", "a.go", "4", "3", sound},
		{"blameless", "a.go", "2", "3", suite{pkg: ".", run: "Broken"}},
	}, nil)
	want := `(?s)^caught +noticed +\. TestSound\nSURVIVED unnoticed\nERROR +invalid: .*ERROR +stale: .*ERROR +blameless: .*\n1 of 5 `
	if err == nil || !regexp.MustCompile(want).MatchString(report.String()) {
		t.Errorf("hunt() = %v, and reported:\n%s", err, report.String())
	}
}
