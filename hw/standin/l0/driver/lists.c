// Immediate command lists: checks each append and turns it into a command.
#include "standin.h"

static ze_result_t create_list(ze_context_handle_t context, ze_device_handle_t device, const ze_command_queue_desc_t *desc,
                               ze_command_list_handle_t *out) {
  ENTER(zeCommandListCreateImmediate);
  LOCKED;
  List *list = CREATE(List);
  list->context = AS(Context, context);
  list->device = AS(Device, device);
  REQUIRE(list->device->driver == list->context->driver, "device of another driver");
  REQUIRE(desc->ordinal == COMPUTE_GROUP && desc->index == 0, "not a compute queue");
  REQUIRE(!(desc->flags & ZE_COMMAND_QUEUE_FLAG_IN_ORDER) || list->device->driver->generation >= NONE,
          "this driver would ignore the in-order flag");
  list->desc = *desc;
  list->tail = &list->head;
  list->counter = malloc(sizeof *list->counter);
  *list->counter = (Counter){.owners = 1};
  list->context->children++;
  *out = (ze_command_list_handle_t)list;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_list(ze_command_list_handle_t handle) {
  ENTER(zeCommandListDestroy);
  LOCKED;
  List *list = AS(List, handle);
  REQUIRE(!list->appending, "a thread is appending to the list");
  REQUIRE(!list->head || is_lost(list->context), "the list has unfinished commands");
  stop_engine(list);
  disown(call, list->counter);
  list->context->children--;
  destroy_object(list);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t reset_list(ze_command_list_handle_t list) {
  ENTER(zeCommandListReset);
  LOCKED;
  REQUIRE(!AS(List, list)->head, "the list has unfinished commands");
  return ZE_RESULT_SUCCESS;
}

static ze_result_t drain(List *list, uint64_t timeout_ns) {
  uint64_t deadline = deadline_after(timeout_ns);
  for (bool in_time = timeout_ns > 0; in_time && list->head && !is_lost(list->context);) in_time = await_progress(deadline);
  if (!list->head) return ZE_RESULT_SUCCESS;
  return is_lost(list->context) ? ZE_RESULT_ERROR_DEVICE_LOST : ZE_RESULT_NOT_READY;
}

static ze_result_t synchronize_list(ze_command_list_handle_t list, uint64_t timeout_ns) {
  ENTER(zeCommandListHostSynchronize);
  LOCKED;
  return drain(AS(List, list), timeout_ns);
}

static Event *event_for(const char *call, const List *list, ze_event_handle_t handle) {
  Event *event = AS(Event, handle);
  REQUIRE(event->context == list->context, "event of another context");
  return event;
}

static ze_result_t append_locked(const char *call, List *list, Command model, ze_event_handle_t signal, ze_event_handle_t *waits) {
  bool in_order = list->desc.flags & ZE_COMMAND_QUEUE_FLAG_IN_ORDER;
  if (signal && event_for(call, list, signal)->counter_based && !in_order) return ZE_RESULT_ERROR_INVALID_ARGUMENT;

  Command *command = malloc(sizeof *command + model.wait_count * sizeof *command->waits);
  *command = model;
  command->waits = (State **)(command + 1);
  command->after_earlier |= in_order;
  command->before_later |= in_order;
  for (uint32_t i = 0; i < model.wait_count; i++) command->waits[i] = begin_wait(event_for(call, list, waits[i]));
  if (signal) command->signal = begin_signal(call, (Event *)signal, list->counter);
  if (model.action != NOTHING) {
    command->memory = find_memory(list->context, model.destination, model.action == COPY ? model.value : sizeof(uint64_t));
    REQUIRE(model.action == COPY || (command->memory && (uintptr_t)model.destination % sizeof(uint64_t) == 0),
            "the destination is not an aligned word in this context's memory");
    if (command->memory) command->memory->pending_writes++;
  }
  submit(list, command);
  return list->desc.mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS ? drain(list, UINT64_MAX) : ZE_RESULT_SUCCESS;
}

static ze_result_t append(const char *call, ze_command_list_handle_t handle, Command model, ze_event_handle_t signal, ze_event_handle_t *waits) {
  List *list = AS(List, handle);
  REQUIRE(!atomic_exchange(&list->appending, true), "two threads append to one list");
  LOCKED;
  ze_result_t result = append_locked(call, list, model, signal, waits);
  list->appending = false;
  return result;
}

static ze_result_t append_signal(ze_command_list_handle_t list, ze_event_handle_t signal) {
  ENTER(zeCommandListAppendSignalEvent);
  return append(call, list, (Command){0}, signal, NULL);
}

static ze_result_t append_wait(ze_command_list_handle_t list, uint32_t count, ze_event_handle_t *waits) {
  ENTER(zeCommandListAppendWaitOnEvents);
  return append(call, list, (Command){.before_later = true, .wait_count = count}, NULL, waits);
}

// A barrier that is given events waits for them in place of the earlier commands.
static ze_result_t append_barrier(ze_command_list_handle_t list, ze_event_handle_t signal, uint32_t count, ze_event_handle_t *waits) {
  ENTER(zeCommandListAppendBarrier);
  return append(call, list, (Command){.after_earlier = count == 0, .before_later = true, .wait_count = count}, signal, waits);
}

static ze_result_t append_timestamp(ze_command_list_handle_t list, uint64_t *destination, ze_event_handle_t signal, uint32_t count,
                                    ze_event_handle_t *waits) {
  ENTER(zeCommandListAppendWriteGlobalTimestamp);
  return append(call, list, (Command){.action = WRITE_CLOCK, .destination = destination, .wait_count = count}, signal, waits);
}

static ze_result_t append_copy(ze_command_list_handle_t list, void *destination, const void *source, size_t size,
                               ze_event_handle_t signal, uint32_t count, ze_event_handle_t *waits) {
  ENTER(zeCommandListAppendMemoryCopy);
  Command copy = {.action = COPY, .destination = destination, .source = source, .value = size, .wait_count = count};
  return append(call, list, copy, signal, waits);
}

ze_result_t append_write_zex(ze_command_list_handle_t list, const uint32_t *scope, void *destination, uint64_t value) {
  ENTER(zexCommandListAppendWriteToMemory);
  REQUIRE(*scope & ZE_EVENT_SCOPE_FLAG_HOST, "the write is not visible to the host");
  return append(call, list, (Command){.action = WRITE_VALUE, .destination = destination, .value = value}, NULL, NULL);
}

// DESCRIBE defines an entry point that reports one fact about a list, on drivers that are new enough.
#define DESCRIBE(entry_point, since, Type, fact)                                              \
  static ze_result_t describe_##entry_point(ze_command_list_handle_t handle, Type *out) {     \
    ENTER(entry_point);                                                                       \
    List *list = AS(List, handle);                                                            \
    if (list->device->driver->generation < since) return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE; \
    *out = (Type)(fact);                                                                      \
    return ZE_RESULT_SUCCESS;                                                                 \
  }

DESCRIBE(zeCommandListGetContextHandle, POOL, ze_context_handle_t, list->context)
DESCRIBE(zeCommandListGetDeviceHandle, POOL, ze_device_handle_t, list->device)
DESCRIBE(zeCommandListIsImmediate, POOL, ze_bool_t, true)
DESCRIBE(zeCommandListImmediateGetFlags, CORE, ze_command_queue_flags_t, list->desc.flags)
DESCRIBE(zeCommandListImmediateGetMode, CORE, ze_command_queue_mode_t, list->desc.mode)
DESCRIBE(zeCommandListImmediateGetPriority, CORE, ze_command_queue_priority_t, list->desc.priority)

EXPORT ze_result_t zeGetCommandListProcAddrTable(ze_api_version_t version, ze_command_list_dditable_t *table) {
  table->pfnCreateImmediate = create_list;
  table->pfnDestroy = destroy_list;
  table->pfnReset = reset_list;
  table->pfnHostSynchronize = synchronize_list;
  table->pfnAppendSignalEvent = append_signal;
  table->pfnAppendWaitOnEvents = append_wait;
  table->pfnAppendBarrier = append_barrier;
  table->pfnAppendWriteGlobalTimestamp = append_timestamp;
  table->pfnAppendMemoryCopy = append_copy;
  table->pfnGetContextHandle = describe_zeCommandListGetContextHandle;
  table->pfnGetDeviceHandle = describe_zeCommandListGetDeviceHandle;
  table->pfnIsImmediate = describe_zeCommandListIsImmediate;
  table->pfnImmediateGetFlags = describe_zeCommandListImmediateGetFlags;
  table->pfnImmediateGetMode = describe_zeCommandListImmediateGetMode;
  table->pfnImmediateGetPriority = describe_zeCommandListImmediateGetPriority;
  return ZE_RESULT_SUCCESS;
}
