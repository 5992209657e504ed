// Stall runs go test with goroutines that stop, now and then, between any two
// statements of the library. That opens windows which are otherwise a few
// instructions wide. It works through an overlay, and leaves the tree alone.
//
//	go run ./proof/stall ./proof -run Crowd -crowds 100
//
// Its arguments are those of go test. Tests that measure time or count threads may fail under it.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"

	"github.com/tidemark/tidemark/proof/internal/overlay"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "stall:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, arguments []string) error {
	root, err := overlay.ModuleRoot(ctx)
	if err != nil {
		return err
	}
	files, err := rewriteLibrary(root)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "stall")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	path, err := overlay.Write(scratch, files)
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, "go", append([]string{"test", "-vet=off", "-overlay=" + path}, arguments...)...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	return command.Run()
}
