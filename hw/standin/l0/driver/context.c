// Contexts, their host memory, and the loss of the device.
#include "standin.h"

// A loss stops every context that exists, for good. Later contexts work.
static atomic_uint losses;

// Intel's driver reports a hung engine through zeDeviceGetStatus only, and released resources
// through zeContextGetStatus. Queries of events and appends report neither.
typedef enum { HEALTHY, HUNG, RELEASED } Health;
static _Atomic Health health;

bool is_lost(const Context *context) { return context->losses_at_birth != losses; }

bool has_hung(void) { return health == HUNG; }

EXPORT void standin_set_health(Health state) {
  LOCKED;
  health = state;
  if (state != HEALTHY) losses++;
  pthread_cond_broadcast(&progress);
}

static ze_result_t create_context(ze_driver_handle_t driver, const ze_context_desc_t *desc, ze_context_handle_t *out) {
  ENTER(zeContextCreate);
  Context *context = CREATE(Context);
  context->driver = AS(Driver, driver);
  context->losses_at_birth = losses;
  *out = (ze_context_handle_t)context;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_context(ze_context_handle_t handle) {
  ENTER(zeContextDestroy);
  LOCKED;
  Context *context = AS(Context, handle);
  REQUIRE(context->children == 0, "lists, pools, events or memory of the context still exist");
  destroy_object(context);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_context_status(ze_context_handle_t context) {
  ENTER(zeContextGetStatus);
  return is_lost(AS(Context, context)) && health == RELEASED ? ZE_RESULT_ERROR_DEVICE_LOST : ZE_RESULT_SUCCESS;
}

static ze_result_t allocate_host(ze_context_handle_t handle, const ze_host_mem_alloc_desc_t *desc, size_t size, size_t alignment, void **out) {
  ENTER(zeMemAllocHost);
  LOCKED;
  Context *context = AS(Context, handle);
  if (posix_memalign(out, alignment < 64 ? 64 : alignment, size) != 0) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  Memory *memory = CREATE(Memory);
  memory->bytes = memset(*out, 0xa5, size); // nothing promises zeros
  memory->size = size;
  memory->next = context->allocations;
  context->allocations = memory;
  context->children++;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t free_memory(ze_context_handle_t handle, void *address) {
  ENTER(zeMemFree);
  LOCKED;
  Context *context = AS(Context, handle);
  Memory **link = &context->allocations;
  while (*link && (*link)->bytes != address) link = &(*link)->next;
  Memory *memory = *link;
  REQUIRE(memory, "not an allocation of this context");
  REQUIRE(memory->pending_writes == 0, "a list has yet to write to the memory");
  *link = memory->next;
  context->children--;
  explicit_bzero(memory->bytes, memory->size);
  free(memory->bytes);
  destroy_object(memory);
  return ZE_RESULT_SUCCESS;
}

Memory *find_memory(const Context *context, const void *address, size_t size) {
  const char *start = address;
  Memory *memory = context->allocations;
  while (memory && (start < memory->bytes || start + size > memory->bytes + memory->size)) memory = memory->next;
  return memory;
}

EXPORT ze_result_t zeGetContextProcAddrTable(ze_api_version_t version, ze_context_dditable_t *table) {
  table->pfnCreate = create_context;
  table->pfnDestroy = destroy_context;
  table->pfnGetStatus = get_context_status;
  return ZE_RESULT_SUCCESS;
}

EXPORT ze_result_t zeGetMemProcAddrTable(ze_api_version_t version, ze_mem_dditable_t *table) {
  table->pfnAllocHost = allocate_host;
  table->pfnFree = free_memory;
  return ZE_RESULT_SUCCESS;
}
