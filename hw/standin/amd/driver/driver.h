// A stand-in for AMD's kernel driver, for tests. Preloaded into a process, it
// lets the real ROCr and HIP libraries find one GPU whose packet processor is a
// thread. It takes its layouts from AMD's headers, never from the Go code that
// it judges, and it models no caches and no firmware.
#pragma once

#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa_ext_amd.h>
#include <linux/kfd_ioctl.h>
#include <stdbool.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
#define LOAD(address) __atomic_load_n(address, __ATOMIC_ACQUIRE)
#define STORE(address, value) __atomic_store_n(address, value, __ATOMIC_RELEASE)

enum {
  GPU_ID = 7001, // as in topology.sh
  GPU_CLOCK_HZ = 100 * 1000 * 1000,
  MAX_QUEUES = 1024, // a doorbell each
};

// support.c
extern struct settings {
  const char *topology; // the directory that topology.sh wrote
  const char *isa;
  bool barrier_value;  // the ISA has that packet
  bool for_hip;        // HIP leaves junk in the reserved fields of barrier-value
  unsigned interrupts; // signal events that can exist at once
  uint64_t spin_ns;    // how long an idle processor spins before it naps
  bool trace;
} settings;
uint64_t now_ns(void);
uint64_t gpu_ticks(uint64_t ns);
void trace(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

// kfd.c. This and the functions that it calls return 0 or an errno.
int kfd_ioctl(unsigned long request, void *args);

// memory.c
int memory_open(void);
bool memory_owns(int fd);
int memory_allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *args);
int memory_free(uint64_t handle);
void *memory_translate(const void *gpu_address);
uint64_t doorbell_offset(unsigned queue);
uint64_t *doorbell_address(unsigned queue);

// interrupts.c
int interrupt_create(struct kfd_ioctl_create_event_args *args);
int interrupt_destroy(uint32_t id);
int interrupt_raise(uint32_t id);
int interrupt_wait(struct kfd_ioctl_wait_events_args *args);
void interrupt_memory_fault(uint64_t address);

// processor.c
int processor_add_queue(struct kfd_ioctl_create_queue_args *args);
int processor_update_queue(const struct kfd_ioctl_update_queue_args *args);
int processor_remove_queue(uint32_t id);
void processor_wake(void);

// kernels.c
enum outcome { RUNNING, FINISHED, TRAPPED, FAULTED };
enum outcome kernel_step(const hsa_kernel_dispatch_packet_t *dispatch, uint64_t age_ns);

// symbols.c
const char *kernel_symbol(uint64_t kernel_object);
