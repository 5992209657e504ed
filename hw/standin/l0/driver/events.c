// Event pools, and ordinary and counter-based events as the host sees them.
#include "standin.h"

#include <sched.h>

enum { ZEX_COUNTER_BASED_EVENT_DESC = 0x3001c };

typedef struct Pool {
  Kind kind;
  Context *context;
  bool counter_based, host_visible;
  atomic_bool creating;
  uint32_t size, used;
  bool *taken;
} Pool;

static State *new_state(bool signalled) {
  State *state = malloc(sizeof *state);
  *state = (State){.references = 1, .signalled = signalled};
  return state;
}

void release_state(State *state) {
  if (--state->references == 0) free(state);
}

void disown(const char *call, Counter *counter) {
  if (!counter || --counter->owners > 0) return;
  REQUIRE(counter->pending_waits == 0, "a list has yet to wait on a counter that loses its last owner");
  free(counter);
}

State *begin_signal(const char *call, Event *event, Counter *counter) {
  if (event->state->host_waiters > 0 && event->counter_based) misuse(call, "the event is signalled anew under a host wait");
  if (event->counter_based) {
    counter->owners++;
    disown(call, event->state->counter);
    release_state(event->state);
    event->state = new_state(false);
    event->state->counter = counter;
  }
  if (event->state->signalled || event->state->pending_signals > 0) misuse(call, "the event is signalled again without a reset");
  event->state->references++;
  event->state->pending_signals++;
  return event->state;
}

State *begin_wait(Event *event) {
  event->state->references++;
  event->state->pending_waits++;
  if (event->state->counter) event->state->counter->pending_waits++;
  return event->state;
}

void end_wait(State *state) {
  state->pending_waits--;
  if (state->counter) state->counter->pending_waits--;
  release_state(state);
}

static ze_result_t create_pool(ze_context_handle_t context, const ze_event_pool_desc_t *desc, uint32_t device_count,
                               ze_device_handle_t *devices, ze_event_pool_handle_t *out) {
  ENTER(zeEventPoolCreate);
  LOCKED;
  Pool *pool = CREATE(Pool);
  pool->context = AS(Context, context);
  for (uint32_t i = 0; i < device_count; i++) REQUIRE(AS(Device, devices[i])->driver == pool->context->driver, "device of another driver");
  pool->counter_based = find_chained(desc->pNext, ZE_STRUCTURE_TYPE_COUNTER_BASED_EVENT_POOL_EXP_DESC);
  REQUIRE(!pool->counter_based || pool->context->driver->generation >= POOL, "this driver would ignore the counter-based descriptor");
  pool->host_visible = desc->flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE;
  pool->size = desc->count;
  pool->taken = calloc(pool->size, sizeof *pool->taken);
  pool->context->children++;
  *out = (ze_event_pool_handle_t)pool;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_pool(ze_event_pool_handle_t handle) {
  ENTER(zeEventPoolDestroy);
  LOCKED;
  Pool *pool = AS(Pool, handle);
  REQUIRE(pool->used == 0, "events of the pool still exist");
  pool->context->children--;
  free(pool->taken);
  destroy_object(pool);
  return ZE_RESULT_SUCCESS;
}

// new_event makes an event. A counter-based one starts out complete.
static Event *new_event(Context *context, bool counter_based, bool host_visible) {
  Event *event = CREATE(Event);
  event->context = context;
  event->counter_based = counter_based;
  event->host_visible = host_visible;
  event->state = new_state(counter_based);
  context->children++;
  return event;
}

static ze_result_t create_event(ze_event_pool_handle_t handle, const ze_event_desc_t *desc, ze_event_handle_t *out) {
  ENTER(zeEventCreate);
  Pool *pool = AS(Pool, handle);
  REQUIRE(!atomic_exchange(&pool->creating, true), "two threads create events in one pool");
  LOCKED;
  REQUIRE(desc->index < pool->size, "index outside the pool");
  REQUIRE(!pool->taken[desc->index], "index already in use");
  Event *event = new_event(pool->context, pool->counter_based, pool->host_visible && (desc->signal & ZE_EVENT_SCOPE_FLAG_HOST));
  event->pool = pool;
  event->index = desc->index;
  pool->taken[desc->index] = true;
  pool->used++;
  pool->creating = false;
  *out = (ze_event_handle_t)event;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t create_counter(const char *call, Generation since, uint32_t stype, ze_context_handle_t handle, ze_device_handle_t device,
                                  const ze_event_counter_based_desc_t *desc, ze_event_handle_t *out) {
  LOCKED;
  Context *context = AS(Context, handle);
  REQUIRE(context->driver->generation >= since, "this driver does not have the function");
  REQUIRE(AS(Device, device)->driver == context->driver, "device of another driver");
  REQUIRE(desc->stype == stype, "wrong stype");
  REQUIRE(desc->flags & ZE_EVENT_COUNTER_BASED_FLAG_IMMEDIATE, "the event is not for immediate lists");
  bool host_visible = (desc->flags & ZE_EVENT_COUNTER_BASED_FLAG_HOST_VISIBLE) && (desc->signal & ZE_EVENT_SCOPE_FLAG_HOST);
  *out = (ze_event_handle_t)new_event(context, true, host_visible);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t create_counter_event(ze_context_handle_t context, ze_device_handle_t device,
                                        const ze_event_counter_based_desc_t *desc, ze_event_handle_t *out) {
  ENTER(zeEventCounterBasedCreate);
  return create_counter(call, CORE, ZE_STRUCTURE_TYPE_EVENT_COUNTER_BASED_DESC, context, device, desc, out);
}

// The extension's descriptor has the layout of the core one.
ze_result_t create_counter_event_zex(ze_context_handle_t context, ze_device_handle_t device,
                                     const ze_event_counter_based_desc_t *desc, ze_event_handle_t *out) {
  ENTER(zexCounterBasedEventCreate2);
  return create_counter(call, ZEX, ZEX_COUNTER_BASED_EVENT_DESC, context, device, desc, out);
}

static ze_result_t destroy_event(ze_event_handle_t handle) {
  ENTER(zeEventDestroy);
  LOCKED;
  Event *event = AS(Event, handle);
  REQUIRE(event->state->pending_signals == 0, "a list has yet to signal the event");
  REQUIRE(event->counter_based || event->state->pending_waits == 0, "a list has yet to wait on the event");
  REQUIRE(event->state->host_waiters == 0, "a thread waits on the event");
  if (event->pool) {
    event->pool->taken[event->index] = false;
    event->pool->used--;
  }
  event->context->children--;
  disown(call, event->state->counter);
  release_state(event->state);
  destroy_object(event);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t host_signal(ze_event_handle_t handle) {
  ENTER(zeEventHostSignal);
  LOCKED;
  Event *event = AS(Event, handle);
  if (event->counter_based) return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
  REQUIRE(event->state->pending_signals == 0, "a list has yet to signal the event");
  event->state->signalled = true;
  pthread_cond_broadcast(&progress);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t host_reset(ze_event_handle_t handle) {
  ENTER(zeEventHostReset);
  LOCKED;
  Event *event = AS(Event, handle);
  if (event->counter_based) return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
  REQUIRE(event->state->pending_signals == 0, "a list has yet to signal the event");
  REQUIRE(event->state->pending_waits == 0, "a list has yet to wait on the event");
  REQUIRE(event->state->host_waiters == 0, "a thread waits on the event");
  event->state->signalled = false;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t query(ze_event_handle_t handle) {
  ENTER(zeEventQueryStatus);
  LOCKED;
  Event *event = AS(Event, handle);
  REQUIRE(event->host_visible, "the event does not make writes visible to the host");
  return event->state->signalled ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

static bool spin_until(uint64_t deadline_ns) {
  pthread_mutex_unlock(&lock);
  sched_yield();
  pthread_mutex_lock(&lock);
  return now_ns() < deadline_ns;
}

// Like Intel's, this wait burns a core.
static ze_result_t host_synchronize(ze_event_handle_t handle, uint64_t timeout_ns) {
  ENTER(zeEventHostSynchronize);
  LOCKED;
  Event *event = AS(Event, handle);
  REQUIRE(event->host_visible, "the event does not make writes visible to the host");
  uint64_t deadline = deadline_after(timeout_ns);
  event->state->host_waiters++;
  for (bool in_time = timeout_ns > 0; in_time && !event->state->signalled && !is_lost(event->context);)
    in_time = spin_until(deadline);
  event->state->host_waiters--;
  if (event->state->signalled) return ZE_RESULT_SUCCESS;
  return is_lost(event->context) ? ZE_RESULT_ERROR_DEVICE_LOST : ZE_RESULT_NOT_READY;
}

EXPORT ze_result_t zeGetEventPoolProcAddrTable(ze_api_version_t version, ze_event_pool_dditable_t *table) {
  table->pfnCreate = create_pool;
  table->pfnDestroy = destroy_pool;
  return ZE_RESULT_SUCCESS;
}

EXPORT ze_result_t zeGetEventProcAddrTable(ze_api_version_t version, ze_event_dditable_t *table) {
  table->pfnCreate = create_event;
  table->pfnCounterBasedCreate = create_counter_event;
  table->pfnDestroy = destroy_event;
  table->pfnHostSignal = host_signal;
  table->pfnHostReset = host_reset;
  table->pfnQueryStatus = query;
  table->pfnHostSynchronize = host_synchronize;
  return ZE_RESULT_SUCCESS;
}
