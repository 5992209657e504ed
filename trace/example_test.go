package trace_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/trace"
)

func ExampleRecorder() {
	recorder := trace.NewRecorder(trace.DefaultLimit)
	device, err := tidemark.Open("cpu", tidemark.WithHooks(recorder.Hooks()), tidemark.WithTimeAll())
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
	var file bytes.Buffer
	// Closing first brings in the last device times.
	if err := errors.Join(uploaded.Wait(context.Background()), device.Close(), recorder.WriteJSON(&file)); err != nil {
		log.Fatal(err)
	}
	fmt.Println("is JSON:", json.Valid(file.Bytes()))
	fmt.Println("names the stream:", bytes.Contains(file.Bytes(), []byte("upload")))
	// Output:
	// is JSON: true
	// names the stream: true
}
