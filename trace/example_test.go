package trace_test

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/trace"
)

func ExampleRecorder() {
	recorder := trace.NewRecorder(trace.DefaultLimit)
	device, err := tidemark.Open("", tidemark.WithHooks(recorder.Hooks()), tidemark.WithTimeAll())
	if err != nil {
		log.Fatal(err)
	}
	upload, err := device.NewStream(pool.WithName("upload"))
	if err != nil {
		log.Fatal(err)
	}
	uploaded, err := upload.Mark()
	if err != nil {
		log.Fatal(err)
	}
	// Closing first brings in the last device times.
	if err := errors.Join(uploaded.Wait(context.Background()), device.Close(), recorder.WriteJSON(os.Stdout)); err != nil {
		log.Fatal(err)
	}
}
