package cuda

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/hw/ffi"
	"github.com/tidemark/tidemark/hw/internal/abitest"
)

// constants holds each value with its names in cuda.h and in HIP's header.
var constants = []struct {
	value     int64
	cuda, hip string
}{
	{int64(ErrInvalidValue), "CUDA_ERROR_INVALID_VALUE", "hipErrorInvalidValue"},
	{int64(ErrOutOfMemory), "CUDA_ERROR_OUT_OF_MEMORY", "hipErrorOutOfMemory"},
	{int64(ErrNotInitialized), "CUDA_ERROR_NOT_INITIALIZED", "hipErrorNotInitialized"},
	{int64(ErrDeinitialized), "CUDA_ERROR_DEINITIALIZED", "hipErrorDeinitialized"},
	{int64(ErrStubLibrary), "CUDA_ERROR_STUB_LIBRARY", ""},
	{int64(ErrNoDevice), "CUDA_ERROR_NO_DEVICE", "hipErrorNoDevice"},
	{int64(ErrInvalidDevice), "CUDA_ERROR_INVALID_DEVICE", "hipErrorInvalidDevice"},
	{int64(ErrInvalidImage), "CUDA_ERROR_INVALID_IMAGE", "hipErrorInvalidImage"},
	{int64(ErrInvalidContext), "CUDA_ERROR_INVALID_CONTEXT", "hipErrorInvalidContext"},
	{int64(ErrECC), "CUDA_ERROR_ECC_UNCORRECTABLE", "hipErrorECCNotCorrectable"},
	{int64(ErrInvalidPTX), "CUDA_ERROR_INVALID_PTX", "hipErrorInvalidKernelFile"},
	{int64(ErrInvalidHandle), "CUDA_ERROR_INVALID_HANDLE", "hipErrorInvalidHandle"},
	{int64(ErrIllegalState), "CUDA_ERROR_ILLEGAL_STATE", "hipErrorIllegalState"},
	{int64(ErrNotFound), "CUDA_ERROR_NOT_FOUND", "hipErrorNotFound"},
	{int64(ErrNotReady), "CUDA_ERROR_NOT_READY", "hipErrorNotReady"},
	{int64(ErrIllegalAddress), "CUDA_ERROR_ILLEGAL_ADDRESS", "hipErrorIllegalAddress"},
	{int64(ErrLaunchTimeout), "CUDA_ERROR_LAUNCH_TIMEOUT", "hipErrorLaunchTimeOut"},
	{int64(ErrContextDestroyed), "CUDA_ERROR_CONTEXT_IS_DESTROYED", "hipErrorContextIsDestroyed"},
	{int64(ErrAssert), "CUDA_ERROR_ASSERT", "hipErrorAssert"},
	{int64(ErrAlreadyRegistered), "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED", "hipErrorHostMemoryAlreadyRegistered"},
	{int64(ErrNotRegistered), "CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED", "hipErrorHostMemoryNotRegistered"},
	{int64(ErrHardwareStack), "CUDA_ERROR_HARDWARE_STACK_ERROR", ""},
	{int64(ErrIllegalInstruction), "CUDA_ERROR_ILLEGAL_INSTRUCTION", ""},
	{int64(ErrLaunchFailed), "CUDA_ERROR_LAUNCH_FAILED", "hipErrorLaunchFailure"},
	{int64(ErrNotSupported), "CUDA_ERROR_NOT_SUPPORTED", "hipErrorNotSupported"},
	{int64(ErrDriverMismatch), "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", ""},
	{int64(ErrCaptureUnsupported), "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", "hipErrorStreamCaptureUnsupported"},
	{int64(ErrCaptureInvalidated), "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED", "hipErrorStreamCaptureInvalidated"},
	{int64(ErrCaptureMerge), "CUDA_ERROR_STREAM_CAPTURE_MERGE", "hipErrorStreamCaptureMerge"},
	{int64(ErrCaptureUnmatched), "CUDA_ERROR_STREAM_CAPTURE_UNMATCHED", "hipErrorStreamCaptureUnmatched"},
	{int64(ErrCaptureUnjoined), "CUDA_ERROR_STREAM_CAPTURE_UNJOINED", "hipErrorStreamCaptureUnjoined"},
	{int64(ErrCaptureIsolation), "CUDA_ERROR_STREAM_CAPTURE_ISOLATION", "hipErrorStreamCaptureIsolation"},
	{int64(ErrCaptureImplicit), "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT", "hipErrorStreamCaptureImplicit"},
	{int64(ErrCapturedEvent), "CUDA_ERROR_CAPTURED_EVENT", "hipErrorCapturedEvent"},
	{int64(ErrCaptureWrongThread), "CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD", "hipErrorStreamCaptureWrongThread"},
	{int64(ErrUnknown), "CUDA_ERROR_UNKNOWN", "hipErrorUnknown"},
	{int64(LegacyStream), "CU_STREAM_LEGACY", ""},
	{int64(PerThreadStream), "CU_STREAM_PER_THREAD", "hipStreamPerThread"},
	{int64(StreamNonBlocking), "CU_STREAM_NON_BLOCKING", "hipStreamNonBlocking"},
	{attributeValueOps, "CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS", ""},
	{waitAtLeast, "CU_STREAM_WAIT_VALUE_GEQ", "hipStreamWaitValueGte"},
	{int64(EventBlockingSync), "CU_EVENT_BLOCKING_SYNC", "hipEventBlockingSync"},
	{int64(EventDisableTiming), "CU_EVENT_DISABLE_TIMING", "hipEventDisableTiming"},
	{int64(EventNoSystemFence), "", "hipEventDisableSystemFence"},
	{int64(EventReleaseToDevice), "", "hipEventReleaseToDevice"},
	{int64(EventReleaseToSystem), "", "hipEventReleaseToSystem"},
	{external, "CU_EVENT_RECORD_EXTERNAL", "hipEventRecordExternal"},
	{external, "CU_EVENT_WAIT_EXTERNAL", "hipEventWaitExternal"},
	{int64(CaptureGlobal), "CU_STREAM_CAPTURE_MODE_GLOBAL", "hipStreamCaptureModeGlobal"},
	{int64(CaptureThreadLocal), "CU_STREAM_CAPTURE_MODE_THREAD_LOCAL", "hipStreamCaptureModeThreadLocal"},
	{int64(CaptureRelaxed), "CU_STREAM_CAPTURE_MODE_RELAXED", "hipStreamCaptureModeRelaxed"},
	{int64(CaptureNone), "CU_STREAM_CAPTURE_STATUS_NONE", "hipStreamCaptureStatusNone"},
	{int64(CaptureActive), "CU_STREAM_CAPTURE_STATUS_ACTIVE", "hipStreamCaptureStatusActive"},
	{int64(CaptureInvalidated), "CU_STREAM_CAPTURE_STATUS_INVALIDATED", "hipStreamCaptureStatusInvalidated"},
	{registerPortable, "CU_MEMHOSTREGISTER_PORTABLE", "hipHostRegisterPortable"},
	{registerMapped, "CU_MEMHOSTREGISTER_DEVICEMAP", "hipHostRegisterMapped"},
	{4, "sizeof(CUresult)", "sizeof(hipError_t)"},
	{4, "sizeof(CUdevice)", "sizeof(hipDevice_t)"},
	{4, "sizeof(CUstreamCaptureMode)", "sizeof(hipStreamCaptureMode)"},
	{4, "sizeof(CUstreamCaptureStatus)", "sizeof(hipStreamCaptureStatus)"},
	{8, "sizeof(CUdeviceptr)", "sizeof(hipDeviceptr_t)"},
}

var version = regexp.MustCompile(`_v\d+$`)

func TestCUDAHeader(t *testing.T) {
	want := map[string]int64{}
	for _, c := range constants {
		want[c.cuda] = c.value
	}
	delete(want, "")
	for call := range numCalls {
		if symbol := call.Symbol(CUDA); symbol != "" {
			name := version.ReplaceAllString(symbol, "")
			want[fmt.Sprintf("sizeof(&%s) * !__builtin_strcmp(EXPANDED(%s), %q)", symbol, name, symbol)] = 8
		}
	}
	abitest.Check(t, "TIDEMARK_CUDA_INCLUDE", `#include <cuda.h>
#define QUOTED(name) #name
#define EXPANDED(name) QUOTED(name)`, want)
}

func TestHIPHeader(t *testing.T) {
	want := map[string]int64{}
	for _, c := range constants {
		want[c.hip] = c.value
	}
	delete(want, "")
	prelude := "#define __HIP_PLATFORM_AMD__\n#include <hip/hip_runtime_api.h>\n"
	// Older releases lack these macros; newer ones must agree.
	for _, name := range []string{"hipEventDisableSystemFence", "hipEventRecordExternal", "hipEventWaitExternal"} {
		prelude += fmt.Sprintf("#ifndef %[1]s\n#define %[1]s %d\n#endif\n", name, want[name])
	}
	for call := range numCalls {
		if symbol := call.Symbol(HIP); symbol != "" && !table[call].optional {
			want["sizeof(&"+symbol+")"] = 8
		}
	}
	abitest.Check(t, "TIDEMARK_HIP_INCLUDE", prelude, want)
}

func TestEveryCodeIsCheckedAgainstAHeader(t *testing.T) {
	unchecked := maps.Clone(meanings)
	for _, c := range constants {
		if strings.HasPrefix(c.cuda, "CUDA_ERROR_") {
			delete(unchecked, Code(c.value))
		}
	}
	if len(unchecked) > 0 {
		t.Errorf("not among the constants: %v", unchecked)
	}
}

func TestStubLibraryExportsEverySymbol(t *testing.T) {
	path := os.Getenv("TIDEMARK_CUDA_STUB")
	if path == "" {
		t.Skip("TIDEMARK_CUDA_STUB names no library; hw/standin/run cuda-headers sets it")
	}
	library, err := ffi.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	d, err := bind(CUDA, library)
	if err != nil {
		t.Fatal(err)
	}
	for call := range numCalls {
		if call.Symbol(CUDA) != "" && !d.Has(call) {
			t.Errorf("the library lacks %v", call)
		}
	}
	if err := d.call(Init, 0); CodeOf(err) != ErrStubLibrary {
		t.Errorf("initializing the stub gave %v", err)
	}
	if allocations := testing.AllocsPerRun(100, func() { d.funcs[EventRecord].Call(0, 0) }); allocations != 0 {
		t.Errorf("a call into C allocates %v times", allocations)
	}
}
