package main

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// packages have the protocols.
var packages = []string{"ring", "pool", "queue", "hw/cpu", "bench/rig"}

const pointImport = `; import _point "github.com/tidemark/tidemark/proof/stall/point"`

// rewriteLibrary returns the new text of each file, by its path.
func rewriteLibrary(root string) (map[string]string, error) {
	files := map[string]string{}
	var r rewriter
	for _, dir := range packages {
		paths, err := filepath.Glob(filepath.Join(root, dir, "*.go"))
		if err != nil {
			return nil, err
		}
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
			source, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			if bytes.Contains(source, []byte("procPin()")) { // a pinned goroutine must not yield
				continue
			}
			if files[path], err = r.rewrite(path, string(source)); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

// A rewriter numbers the points that it has placed.
type rewriter struct{ points int }

// rewrite puts a point before each statement, on the same line, so that stack traces stay true.
func (r *rewriter) rewrite(path, source string) (string, error) {
	file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.SkipObjectResolution)
	if err != nil {
		return "", err
	}
	starts := statementStarts(file)
	if len(starts) == 0 {
		return source, nil
	}
	var text strings.Builder
	copied := file.Name.End() - file.FileStart
	text.WriteString(source[:copied] + pointImport)
	for _, start := range starts {
		r.points++
		fmt.Fprintf(&text, "%s_point.Pass(%d); ", source[copied:start-file.FileStart], r.points)
		copied = start - file.FileStart
	}
	return text.String() + source[copied:], nil
}

func statementStarts(file *ast.File) (starts []token.Pos) {
	for node := range ast.Preorder(file) {
		var statements []ast.Stmt
		switch node := node.(type) {
		case *ast.BlockStmt:
			statements = node.List
		case *ast.CaseClause:
			statements = node.Body
		case *ast.CommClause:
			statements = node.Body
		}
		for _, statement := range statements {
			switch statement.(type) {
			case *ast.CaseClause, *ast.CommClause:
			default:
				starts = append(starts, statement.Pos())
			}
		}
	}
	slices.Sort(starts)
	return starts
}
