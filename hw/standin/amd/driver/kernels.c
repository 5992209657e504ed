// Kernels. No GPU code runs here. The few kernels that matter to ordering are
// recognized and done in C; any other finishes at once and does nothing.
#include "driver.h"

#include <hsa/amd_hsa_kernel_code.h>
#include <string.h>

#define TRANSLATE(pointer) ((__typeof__(pointer))memory_translate(pointer))

// Kernel objects for tests to dispatch.
#define TEST_KERNEL EXPORT __attribute__((aligned(64))) char
TEST_KERNEL standin_work[64];  // takes struct work_args
TEST_KERNEL standin_trap[64];  // raises a queue error
TEST_KERNEL standin_fault[64]; // raises a memory fault

// Runs for at least duration_ns, and until *until is not 0. Then it stores
// value in *target. Either pointer may be null.
struct work_args {
  uint64_t duration_ns;
  const uint64_t *until;
  uint64_t *target;
  uint64_t value;
};

static enum outcome work(const struct work_args *args, uint64_t age_ns) {
  if (age_ns < args->duration_ns || (args->until && !LOAD(args->until))) return RUNNING;
  if (args->target) STORE(args->target, args->value);
  return FINISHED;
}

// The arguments of the kernels behind hipStreamWriteValue and hipStreamWaitValue.
struct stream_op_args {
  uint32_t *narrow; // one of these two is null
  uint64_t *wide;
  uint64_t value, condition, mask;
};

static enum outcome stream_write(const struct stream_op_args *args) {
  if (args->narrow) {
    STORE(TRANSLATE(args->narrow), args->value);
  } else {
    STORE(TRANSLATE(args->wide), args->value);
  }
  return FINISHED;
}

static enum outcome stream_wait(const struct stream_op_args *args) {
  enum { AT_LEAST, EQUAL, AND, NOR };
  uint64_t width = args->narrow ? UINT32_MAX : UINT64_MAX, mask = args->mask & width, want = args->value & width;
  uint64_t seen = (args->narrow ? LOAD(TRANSLATE(args->narrow)) : LOAD(TRANSLATE(args->wide))) & mask;
  bool met[] = {[AT_LEAST] = seen >= want, [EQUAL] = seen == want, [AND] = seen & want, [NOR] = ~(seen | want) & mask};
  return met[args->condition & 3] ? FINISHED : RUNNING;
}

// ROCr's own copy kernels have no names. They differ in how many scalar
// registers they ask for, and their arguments are the source and target
// addresses at which each phase starts, then those at which the last one ends.
static enum outcome rocr_copy(const amd_kernel_code_t *code, char *const *args) {
  enum { MISALIGNED = 2, ALIGNED = 3, FILL_VECTOR_REGISTERS = 1 };
  unsigned scalars = AMD_HSA_BITS_GET(code->compute_pgm_rsrc1, AMD_COMPUTE_PGM_RSRC_ONE_GRANULATED_WAVEFRONT_SGPR_COUNT);
  unsigned vectors = AMD_HSA_BITS_GET(code->compute_pgm_rsrc1, AMD_COMPUTE_PGM_RSRC_ONE_GRANULATED_WORKITEM_VGPR_COUNT);
  if (vectors == FILL_VECTOR_REGISTERS) return FINISHED;
  if (scalars != ALIGNED && scalars != MISALIGNED) fail("unknown ROCr kernel at %p", code);
  unsigned phases = scalars == ALIGNED ? 4 : 2;
  memmove(TRANSLATE(args[1]), TRANSLATE(args[0]), args[2 * phases] - args[0]);
  return FINISHED;
}

enum outcome kernel_step(const hsa_kernel_dispatch_packet_t *dispatch, uint64_t age_ns) {
  const void *object = (const void *)dispatch->kernel_object;
  if (object == standin_work) return work(dispatch->kernarg_address, age_ns);
  if (object == standin_trap) return TRAPPED;
  if (object == standin_fault) return FAULTED;

  const amd_kernel_code_t *code = object;
  if (code->kernel_code_entry_byte_offset == sizeof *code) return rocr_copy(code, dispatch->kernarg_address);

  const char *symbol = kernel_symbol(dispatch->kernel_object);
  if (!strcmp(symbol, "__amd_rocclr_streamOpsWrite.kd")) return stream_write(dispatch->kernarg_address);
  if (!strcmp(symbol, "__amd_rocclr_streamOpsWait.kd")) return stream_wait(dispatch->kernarg_address);
  trace("skipped kernel %s", symbol);
  return FINISHED;
}
