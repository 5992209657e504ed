package hsa

import (
	"os"
	"testing"
	"unsafe"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/hw/internal/abitest"
)

func checkABI(t *testing.T, want map[string]int64) {
	t.Helper()
	abitest.Check(t, "TIDEMARK_HSA_INCLUDE", `
		#include <hsa/amd_hsa_queue.h>
		#include <hsa/amd_hsa_signal.h>
		#include <hsa/hsa_ext_amd.h>
		#define SIZE(type, field) sizeof(((type *)0)->field)`, want)
}

// fields builds the checks of a C struct's fields.
type fields map[string]int64

func field[T any](f fields, cType, name string, offset uintptr, value T) {
	f["offsetof("+cType+", "+name+")"] = int64(offset)
	f["SIZE("+cType+", "+name+")"] = int64(unsafe.Sizeof(value))
}

func TestLayouts(t *testing.T) {
	var (
		s Signal
		q Queue
		e Fault
	)
	f := fields{
		"sizeof(amd_signal_t)":           int64(unsafe.Sizeof(s)),
		"_Alignof(amd_signal_t)":         Alignment,
		"_Alignof(amd_queue_t)":          Alignment,
		"sizeof(hsa_status_t)":           int64(unsafe.Sizeof(Success)),
		"sizeof(hsa_agent_t)":            int64(unsafe.Sizeof(e.Agent)),
		"sizeof(hsa_amd_event_t)":        int64(unsafe.Sizeof(e)),
		"sizeof(hsa_signal_condition_t)": int64(unsafe.Sizeof(aql.Less)),
	}
	field(f, "amd_signal_t", "kind", unsafe.Offsetof(s.Kind), s.Kind)
	field(f, "amd_signal_t", "value", unsafe.Offsetof(s.value), s.value)
	field(f, "amd_signal_t", "hardware_doorbell_ptr", unsafe.Offsetof(s.value), s.value)
	field(f, "amd_signal_t", "event_mailbox_ptr", unsafe.Offsetof(s.mailbox), s.mailbox)
	field(f, "amd_signal_t", "start_ts", unsafe.Offsetof(s.Start), s.Start)
	field(f, "amd_signal_t", "end_ts", unsafe.Offsetof(s.End), s.End)
	field(f, "amd_queue_t", "hsa_queue.type", unsafe.Offsetof(q.Type), q.Type)
	field(f, "amd_queue_t", "hsa_queue.features", unsafe.Offsetof(q.Features), q.Features)
	field(f, "amd_queue_t", "hsa_queue.base_address", unsafe.Offsetof(q.ring), q.ring)
	field(f, "amd_queue_t", "hsa_queue.doorbell_signal", unsafe.Offsetof(q.Doorbell), q.Doorbell)
	field(f, "amd_queue_t", "hsa_queue.size", unsafe.Offsetof(q.Size), q.Size)
	field(f, "amd_queue_t", "write_dispatch_id", unsafe.Offsetof(q.writeIndex), q.writeIndex)
	field(f, "amd_queue_t", "read_dispatch_id", unsafe.Offsetof(q.readIndex), q.readIndex)
	field(f, "hsa_amd_event_t", "event_type", unsafe.Offsetof(e.Kind), e.Kind)
	field(f, "hsa_amd_event_t", "memory_fault.agent", unsafe.Offsetof(e.Agent), e.Agent)
	field(f, "hsa_amd_event_t", "memory_fault.virtual_address", unsafe.Offsetof(e.Address), e.Address)
	field(f, "hsa_amd_event_t", "memory_fault.fault_reason_mask", unsafe.Offsetof(e.Reasons), e.Reasons)
	checkABI(t, f)
}

func TestPacketLayouts(t *testing.T) {
	var p aql.Packet
	arg := func(i int) uintptr { return unsafe.Offsetof(p.Args) + uintptr(i)*unsafe.Sizeof(p.Args[0]) }
	f := fields{
		"offsetof(hsa_barrier_and_packet_t, reserved1)":                                                int64(unsafe.Offsetof(p.Extra)),
		"HSA_AMD_PACKET_TYPE_BARRIER_VALUE << 8 * offsetof(hsa_amd_vendor_packet_header_t, AmdFormat)": int64(aql.BarrierValue),
	}
	for _, packet := range []string{"hsa_barrier_and_packet_t", "hsa_amd_barrier_value_packet_t", "hsa_kernel_dispatch_packet_t"} {
		f["sizeof("+packet+")"] = int64(unsafe.Sizeof(p))
		f["offsetof("+packet+", header)"] = int64(unsafe.Offsetof(p.Header))
		field(f, packet, "completion_signal", unsafe.Offsetof(p.Completion), p.Completion)
	}
	field(f, "hsa_barrier_and_packet_t", "dep_signal", arg(0), [aql.BarrierDependencies]aql.Signal{})
	field(f, "hsa_amd_barrier_value_packet_t", "signal", arg(0), p.Args[0])
	field(f, "hsa_amd_barrier_value_packet_t", "value", arg(1), p.Args[1])
	field(f, "hsa_amd_barrier_value_packet_t", "mask", arg(2), p.Args[2])
	field(f, "hsa_amd_barrier_value_packet_t", "cond", arg(3), aql.Less)
	checkABI(t, f)
}

func TestConstants(t *testing.T) {
	want := map[string]int64{
		"HSA_PACKET_TYPE_VENDOR_SPECIFIC":         int64(aql.VendorSpecific),
		"HSA_PACKET_TYPE_INVALID":                 int64(aql.Invalid),
		"HSA_PACKET_TYPE_KERNEL_DISPATCH":         int64(aql.KernelDispatch),
		"HSA_PACKET_TYPE_BARRIER_AND":             int64(aql.BarrierAnd),
		"HSA_PACKET_TYPE_AGENT_DISPATCH":          int64(aql.AgentDispatch),
		"1 << HSA_PACKET_HEADER_BARRIER":          int64(aql.Barrier),
		"HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE": aql.AcquireShift,
		"HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE": aql.ReleaseShift,
		"HSA_FENCE_SCOPE_NONE":                    int64(aql.ScopeNone),
		"HSA_FENCE_SCOPE_AGENT":                   int64(aql.ScopeAgent),
		"HSA_FENCE_SCOPE_SYSTEM":                  int64(aql.ScopeSystem),
		"HSA_SIGNAL_CONDITION_EQ":                 int64(aql.Equal),
		"HSA_SIGNAL_CONDITION_NE":                 int64(aql.Unequal),
		"HSA_SIGNAL_CONDITION_LT":                 int64(aql.Less),
		"HSA_SIGNAL_CONDITION_GTE":                int64(aql.AtLeast),

		"HSA_STATUS_SUCCESS":                  int64(Success),
		"HSA_AGENT_INFO_NAME":                 agentName,
		"HSA_AGENT_INFO_QUEUE_MIN_SIZE":       agentMinQueueSize,
		"HSA_AGENT_INFO_QUEUE_MAX_SIZE":       agentMaxQueueSize,
		"HSA_AGENT_INFO_DEVICE":               agentDevice,
		"HSA_AMD_AGENT_INFO_PRODUCT_NAME":     agentProduct,
		"HSA_SYSTEM_INFO_TIMESTAMP":           systemClock,
		"HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY": systemClockRate,
		"HSA_DEVICE_TYPE_GPU":                 deviceGPU,
		"AMD_SIGNAL_KIND_USER":                int64(UserSignal),
		"AMD_SIGNAL_KIND_DOORBELL":            int64(Doorbell),
		"AMD_SIGNAL_KIND_LEGACY_DOORBELL":     int64(LegacyDoorbell),
		"HSA_AMD_SIGNAL_AMD_GPU_ONLY":         signalGPUOnly,
		"HSA_WAIT_STATE_BLOCKED":              waitBlocked,
		"HSA_QUEUE_TYPE_MULTI":                int64(MultiProducer),
		"HSA_QUEUE_TYPE_SINGLE":               int64(SingleProducer),
		"HSA_QUEUE_TYPE_COOPERATIVE":          int64(Cooperative),
		"HSA_QUEUE_FEATURE_KERNEL_DISPATCH":   KernelDispatch,
		"HSA_AMD_QUEUE_PRIORITY_LOW":          int64(LowPriority),
		"HSA_AMD_QUEUE_PRIORITY_NORMAL":       int64(NormalPriority),
		"HSA_AMD_QUEUE_PRIORITY_HIGH":         int64(HighPriority),
		"HSA_AMD_GPU_MEMORY_FAULT_EVENT":      int64(MemoryFault),
	}
	for status, name := range statusNames {
		want[name] = int64(status)
	}
	if os.Getenv("TIDEMARK_AMD_ROCM") != "5.2" {
		want["HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY"] = agentClockRate
		want["HSA_AMD_QUEUE_INFO_AGENT"] = queueAgent
		want["HSA_AMD_GPU_HW_EXCEPTION_EVENT"] = int64(HardwareException)
		want["offsetof(hsa_amd_event_t, hw_exception.agent)"] = int64(unsafe.Offsetof(Fault{}.Agent))
	}
	checkABI(t, want)
}
