// The requests that /dev/kfd answers.
#include "driver.h"

#include <errno.h>

// Newer than some distributions' kfd_ioctl.h.
enum { AVAILABLE_MEMORY = 0x23, RUNTIME_ENABLE = 0x25 };
struct runtime_enable_args {
  uint64_t debug_state;
  uint32_t mode, capabilities;
};
// Without it, ROCr tries to write a core file of its own after a queue error.
static const uint32_t KERNEL_WRITES_CORE_FILES = 1u << 31;

// Version 1.13 lacks event ages, so ROCr lets only one thread sleep on a signal.
// That is the harder case for a caller.
static int get_version(struct kfd_ioctl_get_version_args *args) {
  *args = (struct kfd_ioctl_get_version_args){.major_version = 1, .minor_version = 13};
  return 0;
}

static int get_clocks(struct kfd_ioctl_get_clock_counters_args *args) {
  uint64_t now = now_ns();
  args->gpu_clock_counter = gpu_ticks(now);
  args->cpu_clock_counter = args->system_clock_counter = now;
  args->system_clock_freq = 1000000000;
  return 0;
}

static int get_apertures(struct kfd_ioctl_get_process_apertures_new_args *args) {
  const uint64_t lds = 1ull << 48, scratch = 2ull << 48;
  *(struct kfd_process_device_apertures *)args->kfd_process_device_apertures_ptr =
      (struct kfd_process_device_apertures){
          .gpu_id = GPU_ID,
          .lds_base = lds,
          .lds_limit = lds + UINT32_MAX,
          .scratch_base = scratch,
          .scratch_limit = scratch + UINT32_MAX,
          .gpuvm_base = 1 << 16,
          .gpuvm_limit = (1ull << 47) - 1,
      };
  args->num_of_nodes = 1;
  return 0;
}

#define REQUEST(name) _IOC_NR(AMDKFD_IOC_##name)
#define ARGS(name) ((struct kfd_ioctl_##name##_args *)args)

int kfd_ioctl(unsigned long request, void *args) {
  switch (_IOC_NR(request)) {
  case REQUEST(GET_VERSION):
    return get_version(args);
  case REQUEST(GET_CLOCK_COUNTERS):
    return get_clocks(args);
  case REQUEST(GET_PROCESS_APERTURES_NEW):
    return get_apertures(args);
  case REQUEST(SET_XNACK_MODE):
    ARGS(set_xnack_mode)->xnack_enabled = 0;
    return 0;
  case RUNTIME_ENABLE:
    ((struct runtime_enable_args *)args)->capabilities = KERNEL_WRITES_CORE_FILES;
    return 0;

  case REQUEST(ALLOC_MEMORY_OF_GPU):
    return memory_allocate(args);
  case REQUEST(FREE_MEMORY_OF_GPU):
    return memory_free(ARGS(free_memory_of_gpu)->handle);
  case REQUEST(MAP_MEMORY_TO_GPU):
  case REQUEST(UNMAP_MEMORY_FROM_GPU): // same arguments; the processor sees all of the process's memory
    ARGS(map_memory_to_gpu)->n_success = ARGS(map_memory_to_gpu)->n_devices;
    return 0;
  case AVAILABLE_MEMORY:
    *(uint64_t *)args = 4ull << 30;
    return 0;

  case REQUEST(CREATE_EVENT):
    return interrupt_create(args);
  case REQUEST(DESTROY_EVENT):
    return interrupt_destroy(ARGS(destroy_event)->event_id);
  case REQUEST(SET_EVENT): // the host changed a signal, which a barrier may be waiting for
    processor_wake();
    return interrupt_raise(ARGS(set_event)->event_id);
  case REQUEST(WAIT_EVENTS): // the host is about to sleep, perhaps on a packet that it just wrote
    if (ARGS(wait_events)->timeout) processor_wake();
    return interrupt_wait(args);

  case REQUEST(CREATE_QUEUE):
    return processor_add_queue(args);
  case REQUEST(UPDATE_QUEUE):
    return processor_update_queue(args);
  case REQUEST(DESTROY_QUEUE):
    return processor_remove_queue(ARGS(destroy_queue)->queue_id);

  // These set up hardware that is not modelled.
  case REQUEST(ACQUIRE_VM):
  case REQUEST(GET_TILE_CONFIG):
  case REQUEST(SET_CU_MASK):
  case REQUEST(SET_MEMORY_POLICY):
  case REQUEST(SET_SCRATCH_BACKING_VA):
  case REQUEST(SET_TRAP_HANDLER):
    return 0;
  }
  trace("refused request %#lx", _IOC_NR(request));
  return EINVAL;
}
