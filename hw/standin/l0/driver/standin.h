// A stand-in Level Zero driver, for tests. Intel's loader loads it in place of a GPU's.
//
// It is stricter than a real driver: whatever the specification forbids ends the process with
// a message, and whatever it leaves open (the order of an out-of-order list, the upper bits of
// a timestamp) takes the least convenient value. One lock guards all state.
#pragma once

#include <level_zero/ze_ddi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

// ---- calls.c: counting and injected faults

// A Call is the record of one entry point.
typedef struct Call {
  const char *name;
  _Atomic uint64_t count;
  _Atomic int64_t until_failure; // the call that takes this from 1 to 0 fails
  _Atomic ze_result_t failure;
  atomic_bool hangs;
} Call;

ze_result_t enter(Call *call);
_Noreturn void misuse(const char *call, const char *what);

// ENTER opens every entry point. The linker gathers the records into one section.
#define ENTER(entry_point)                                                             \
  static const char call[] = #entry_point;                                             \
  static Call record = {.name = call};                                                 \
  static Call *const listed __attribute__((used, section("standin_calls"))) = &record; \
  ze_result_t injected = enter(&record);                                               \
  if (injected != ZE_RESULT_SUCCESS) return injected

// REQUIRE and AS blame the entry point that the variable "call" names.
#define REQUIRE(condition, what) ((condition) ? (void)0 : misuse(call, what))

// ---- objects.c: the lock and the lifetime of handles

extern pthread_mutex_t lock;
int take_lock(void);
void drop_lock(int *unused);

// LOCKED holds the lock until the end of the enclosing block.
#define LOCKED __attribute__((cleanup(drop_lock), unused)) int locked = take_lock()

// A Kind is the first word of every object, so that a wrong or dead handle shows.
typedef enum { DEAD, Driver_KIND = 0x7a650001, Device_KIND, Context_KIND, Memory_KIND, Pool_KIND, Event_KIND, List_KIND } Kind;

void *create_object(Kind kind, size_t size);
void destroy_object(void *object);
void *check_object(const char *call, const void *handle, Kind kind);
const void *find_chained(const void *next, ze_structure_type_t type);

#define CREATE(Type) ((Type *)create_object(Type##_KIND, sizeof(Type)))
#define AS(Type, handle) ((Type *)check_object(call, handle, Type##_KIND))

// ---- pose.c: drivers and devices

// Each generation offers all that the ones before it do.
typedef enum {
  LEGACY, // no in-order lists
  NONE,   // no counter-based events
  POOL,   // counter-based events by a descriptor on the pool
  ZEX,    // by zexCounterBasedEventCreate2
  CORE,   // by zeEventCounterBasedCreate
} Generation;

typedef struct Device {
  Kind kind;
  struct Driver *driver;
  unsigned clock_bits;
} Device;

typedef struct Driver {
  Kind kind;
  Generation generation;
  uint32_t device_count;
  Device devices[4];
} Driver;

enum { COPY_GROUP, COMPUTE_GROUP }; // compute is not first, so that it has to be looked for

uint64_t read_clock(const Device *device);

// ---- context.c: contexts, host memory and device loss

typedef struct Context {
  Kind kind;
  Driver *driver;
  unsigned children;
  unsigned losses_at_birth;
  struct Memory *allocations;
} Context;

typedef struct Memory {
  Kind kind;
  struct Memory *next;
  char *bytes;
  size_t size;
  unsigned pending_writes;
} Memory;

bool is_lost(const Context *context);
bool has_hung(void);
Memory *find_memory(const Context *context, const void *address, size_t size);

// ---- events.c

// A Counter is the memory in which an in-order list counts. Intel's driver gives it to another
// list once its own list and the events that point to it are gone, whoever still waits on it.
typedef struct Counter {
  unsigned owners, pending_waits;
} Counter;

// A State is what commands signal and wait on. An ordinary event has one for life. A
// counter-based event gets a new one with each signal, and earlier waits keep the old.
typedef struct State {
  unsigned references;
  unsigned pending_signals, pending_waits, host_waiters;
  bool signalled;
  Counter *counter; // of the list that signals a counter-based event
} State;

typedef struct Event {
  Kind kind;
  Context *context;
  struct Pool *pool; // null if it was created without one
  uint32_t index;
  bool counter_based, host_visible;
  State *state;
} Event;

State *begin_signal(const char *call, Event *event, Counter *counter);
State *begin_wait(Event *event);
void end_wait(State *state);
void disown(const char *call, Counter *counter);
void release_state(State *state);
ze_result_t create_counter_event_zex(ze_context_handle_t, ze_device_handle_t, const ze_event_counter_based_desc_t *, ze_event_handle_t *);

// ---- lists.c appends commands, engine.c runs them

typedef enum { NOTHING, COPY, WRITE_VALUE, WRITE_CLOCK } Action;

typedef struct Command {
  struct Command *next;
  bool after_earlier, before_later; // its order in the list
  Action action;
  void *destination;
  Memory *memory; // holds the destination, if the driver allocated it
  const void *source;
  uint64_t value; // or the size of a copy
  State *signal;
  uint32_t wait_count;
  State **waits;
} Command;

typedef struct List {
  Kind kind;
  Context *context;
  Device *device;
  ze_command_queue_desc_t desc;
  atomic_bool appending;
  Counter *counter;
  Command *head, **tail;
  bool has_engine, stopping;
  pthread_t engine;
  pthread_cond_t appended;
} List;

// progress is broadcast when a state is signalled, a list runs empty or the device is lost.
extern pthread_cond_t progress;

void submit(List *list, Command *command);
void stop_engine(List *list);
bool await_progress(uint64_t deadline_ns);
uint64_t deadline_after(uint64_t timeout_ns);
uint64_t now_ns(void);
ze_result_t append_write_zex(ze_command_list_handle_t, const uint32_t *scope, void *destination, uint64_t value);
