package main

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// BenchmarkStart times the built command from its start to its exit. Only devices loads a driver.
func BenchmarkStart(b *testing.B) {
	command := filepath.Join(b.TempDir(), "tidemark.exe")
	if output, err := exec.CommandContext(b.Context(), "go", "build", "-o", command, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	for name, argument := range map[string]string{"help": "--help", "devices": "devices"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := exec.CommandContext(b.Context(), command, argument).Run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
