// Creates, checks and destroys the objects behind handles.
#include "standin.h"

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

int take_lock(void) { return pthread_mutex_lock(&lock); }

void drop_lock(int *unused) { pthread_mutex_unlock(&lock); }

static _Atomic int64_t live[List_KIND - Context_KIND + 1];

// A destroyed object waits here before its memory is reused, so that a stale handle finds it dead.
static void *graveyard[1 << 14];
static size_t burials;

void *create_object(Kind kind, size_t size) {
  Kind *object = calloc(1, size);
  *object = kind;
  live[kind - Context_KIND]++;
  return object;
}

void destroy_object(void *object) {
  Kind *kind = object;
  live[*kind - Context_KIND]--;
  *kind = DEAD;
  void **grave = &graveyard[burials++ % COUNT_OF(graveyard)];
  free(*grave);
  *grave = object;
}

void *check_object(const char *call, const void *handle, Kind kind) {
  if (!handle) misuse(call, "null handle");
  if (*(const Kind *)handle == DEAD) misuse(call, "handle used after its destruction");
  if (*(const Kind *)handle != kind) misuse(call, "handle of another type, or one that the loader has wrapped");
  return (void *)handle;
}

const void *find_chained(const void *next, ze_structure_type_t type) {
  const ze_base_desc_t *desc = next;
  while (desc && desc->stype != type) desc = desc->pNext;
  return desc;
}

// standin_live counts the contexts (0), allocations, pools, events or lists (4) that exist.
EXPORT int64_t standin_live(size_t kind) { return live[kind]; }
