package main

import "testing"

func TestAPointStandsBeforeEachStatementOnItsLine(t *testing.T) {
	const source = `package p
func f(n int) {
	switch n++; n {
	case 1:
		for n > 0 { n-- }
	}
}`
	const want = `package p` + pointImport + `
func f(n int) {
	_point.Pass(1); switch n++; n {
	case 1:
		_point.Pass(2); for n > 0 { _point.Pass(3); n-- }
	}
}`
	if got, err := new(rewriter).rewrite("p.go", source); got != want || err != nil {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
	}
	if got, err := new(rewriter).rewrite("doc.go", "package p\n"); got != "package p\n" || err != nil {
		t.Errorf("a file without statements became %q, %v", got, err)
	}
}
