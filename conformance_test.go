package tidemark_test

import (
	"errors"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue/queuetest"
	"github.com/tidemark/tidemark/queue/queuetest/targets"
)

var (
	long     = flag.Bool("long", false, "run the conformance suite at full size")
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
				queuetest.Run(t, targets.For(info.Name, variant), queuetest.Options{Long: *long, Borrowed: *borrowed})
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

func TestOpenNeverFallsBack(t *testing.T) {
	for _, name := range []string{"cuda:999", "hip:999", "hsa:999", "l0:999", "cpu:1", "cuda:-1", "cuda:", "CPU", "tpu:0"} {
		if _, err := tidemark.Open(name); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("Open(%q) gave %v, want an error that names it", name, err)
		}
	}
	if _, err := tidemark.Open("cpu", tidemark.WithVariant("other")); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("an unknown variant gave %v, want ErrUnsupported", err)
	}
	for _, context := range []tidemark.Option{tidemark.WithContext(8), tidemark.WithCurrentContext()} {
		if _, err := tidemark.Open("cpu", context); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("a context on cpu gave %v, want ErrUnsupported", err)
		}
	}
}

func TestDevicesEndWithCPU(t *testing.T) {
	devices := tidemark.Devices()
	if last := devices[len(devices)-1]; last.Name != "cpu" {
		t.Errorf("the last device is %+v", last)
	}
	device, err := tidemark.Open("")
	if err != nil {
		t.Fatal(err)
	}
	defer device.Close()
	if got := device.Info().Name; got != devices[0].Name {
		t.Errorf("the empty name opened %s, want %s", got, devices[0].Name)
	}
}
