package tidemark_test

import (
	"flag"
	"os"
	"testing"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue/queuetest"
	"github.com/tidemark/tidemark/queue/queuetest/targets"
)

var (
	long     = flag.Bool("long", false, "run the conformance suite at full size")
	serial   = flag.Bool("serial", false, "run only the conformance cases that call from one goroutine")
	borrowed = flag.Bool("borrowed", false, "run the conformance suite on borrowed streams")
)

// TestConformance runs the suite on every variant of every device present.
// TIDEMARK_DEVICE picks one device and TIDEMARK_VARIANT one variant.
func TestConformance(t *testing.T) {
	for _, info := range chosenDevices(t) {
		variants := info.Variants
		if variant := os.Getenv("TIDEMARK_VARIANT"); variant != "" {
			variants = []string{variant}
		}
		for _, variant := range variants {
			t.Run(info.Name+"/"+variant, func(t *testing.T) {
				queuetest.Run(t, targets.For(info.Name, variant), queuetest.Options{Long: *long, Serial: *serial, Borrowed: *borrowed})
			})
		}
	}
}

func chosenDevices(t *testing.T) []pool.Info {
	name := os.Getenv("TIDEMARK_DEVICE")
	if name == "" {
		return tidemark.Devices()
	}
	device, err := tidemark.Open(name)
	if err != nil {
		t.Fatalf("TIDEMARK_DEVICE: %v", err)
	}
	if err := device.Close(); err != nil {
		t.Fatal(err)
	}
	return []pool.Info{device.Info()}
}
