// One queue: from the doorbell, through fetch and launch, to completion. Where
// the HSA specification leaves a choice, it takes the one that is hardest on the
// host: a slot is handed back before its packet has finished, and packets
// without the barrier bit overtake running kernels.
#include "queue.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

static const uint64_t SILENT = UINT64_MAX; // in a doorbell that has not been rung since it was read
enum { JUNK = 0xdd };                      // fills used slots, so that a field left unwritten is malformed

// A kernel that trapped, as the driver and as the trap handler report it.
static const int64_t WAVE_TRAP = 1 << 1, DEBUG_TRAP = 1ll << 31;

// The head of a queue's context save area says where its errors go.
struct save_area_header {
  uint32_t wave_state[4], debug[2];
  int64_t *error_reason;
  uint32_t error_event;
};

struct queue *queue_create(unsigned id, const struct kfd_ioctl_create_queue_args *args) {
  const struct save_area_header *save_area = (const struct save_area_header *)args->ctx_save_restore_address;
  uint64_t size = args->ring_size / sizeof(union packet);
  struct queue *queue = malloc(sizeof *queue);
  struct job *jobs = calloc(size, sizeof *jobs);
  if (!queue || !jobs) fail("out of memory");
  *queue = (struct queue){
      .id = id,
      .shared = (amd_queue_t *)(args->read_pointer_address - offsetof(amd_queue_t, read_dispatch_id)),
      .ring = (union packet *)args->ring_base_address,
      .size = size,
      .write_index = (uint64_t *)args->write_pointer_address,
      .doorbell = doorbell_address(id),
      .jobs = jobs,
      .error_reason = save_area->error_reason,
      .error_event = save_area->error_event,
  };
  STORE(queue->doorbell, SILENT);
  return queue;
}

void queue_destroy(struct queue *queue) {
  free(queue->jobs);
  free(queue);
}

static union packet *slot(const struct queue *queue, uint64_t index) { return &queue->ring[index % queue->size]; }

static bool published(const struct queue *queue, uint64_t index) {
  return index < queue->launched + queue->size && packet_type(LOAD(&slot(queue, index)->header)) != HSA_PACKET_TYPE_INVALID;
}

static void answer_doorbell(struct queue *queue) {
  if (LOAD(queue->doorbell) == SILENT) return;
  uint64_t index = __atomic_exchange_n(queue->doorbell, SILENT, __ATOMIC_ACQ_REL);
  const amd_signal_t *signal = (const amd_signal_t *)queue->shared->hsa_queue.doorbell_signal.handle;
  if (signal->kind == AMD_SIGNAL_KIND_LEGACY_DOORBELL) { // takes 32 bits: the index after the last packet
    if (index >> 32 != UINT32_MAX) fail("queue %u: 64-bit store to a legacy doorbell", queue->id);
    index = (uint32_t)index - 1;
  }
  if (index >= queue->fetched && !published(queue, index)) fail("queue %u: doorbell %lu is ahead of its header", queue->id, index);
  if (index >= queue->rung) queue->rung = index + 1;
  queue->may_have_missed = true;
}

// Hardware sees both of two racing doorbell stores, but memory keeps only the
// last, which may be the lower. The write index makes up for that.
static void read_write_index(struct queue *queue) {
  uint64_t end = LOAD(queue->write_index);
  if (queue->rung > end) fail("queue %u: doorbell %lu is ahead of the write index", queue->id, queue->rung - 1);
  queue->rung = end;
  queue->may_have_missed = false;
}

// Copies packets as soon as they are published, so that later changes to them,
// or to the signals that they name, can be told.
void queue_fetch(struct queue *queue, bool thorough) {
  answer_doorbell(queue);
  if (thorough && queue->may_have_missed) read_write_index(queue);
  for (; queue->fetched < queue->rung && published(queue, queue->fetched); queue->fetched++) {
    struct job *job = &queue->jobs[queue->fetched % queue->size];
    *job = (struct job){.packet = *slot(queue, queue->fetched), .queue = queue->id, .index = queue->fetched};
    job_check(job);
  }
}

static bool may_launch(const struct queue *queue, const struct job *job) {
  if (queue->running_count == 0) return true;
  bool barrier_bit = job->packet.header >> HSA_PACKET_HEADER_BARRIER & 1;
  bool behind_barrier = queue->running[queue->running_count - 1].kind != DISPATCH;
  return !barrier_bit && !behind_barrier && queue->running_count < MAX_RUNNING;
}

static bool launch(struct queue *queue) {
  struct job *job = &queue->jobs[queue->launched % queue->size];
  if (queue->launched == queue->fetched || !may_launch(queue, job)) return false;
  union packet *packet = slot(queue, queue->launched);
  if (memcmp(packet, &job->packet, sizeof *packet)) job_fail(job, "changed after its header was published");
  memset((char *)packet + sizeof(uint32_t), JUNK, sizeof *packet - sizeof(uint32_t));
  STORE(&packet->header, HSA_PACKET_TYPE_INVALID);
  STORE(&queue->shared->read_dispatch_id, ++queue->launched);
  job->start_ns = now_ns();
  queue->running[queue->running_count++] = *job;
  return true;
}

// After a fault nothing completes the queue's pending signals.
static void raise_fault(struct queue *queue, const struct job *job, enum outcome outcome) {
  queue->faulted = true;
  if (outcome == FAULTED) {
    interrupt_memory_fault(job->packet.dispatch.kernel_object);
  } else if (queue->error_reason) {
    STORE(queue->error_reason, WAVE_TRAP);
    interrupt_raise(queue->error_event);
  } else { // ROCr 5.2 learns of it from the trap handler
    amd_signal_t *inactive = (amd_signal_t *)queue->shared->queue_inactive_signal.handle;
    STORE(&inactive->value, DEBUG_TRAP);
    interrupt_raise(inactive->event_id);
  }
}

static bool retire(struct queue *queue) {
  unsigned count = queue->running_count;
  queue->running_count = 0;
  for (unsigned i = 0; i < count && !queue->faulted; i++) {
    const struct job *job = &queue->running[i];
    enum outcome outcome = job_step(job);
    if (outcome == RUNNING) {
      queue->running[queue->running_count++] = *job;
    } else if (outcome == FINISHED) {
      job_complete(job, LOAD(&queue->shared->queue_properties) & AMD_QUEUE_PROPERTIES_ENABLE_PROFILING);
    } else {
      raise_fault(queue, job, outcome);
    }
  }
  return queue->running_count < count;
}

bool queue_run(struct queue *queue) {
  if (queue->suspended || queue->faulted) return false;
  bool launched = launch(queue);
  return retire(queue) || launched;
}
