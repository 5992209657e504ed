package main

import (
	"context"
	"os"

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
