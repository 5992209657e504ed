// Names a kernel. ROCr loads a code object whole, ELF header included, and a
// kernel object is the address of one of its dynamic symbols.
#include "driver.h"

#include <elf.h>
#include <string.h>

enum { IMAGE_ALIGNMENT = 4096 };

static const char *image_of(uint64_t address) {
  const char *page = (const char *)(address - address % IMAGE_ALIGNMENT);
  while (memcmp(page, ELFMAG, SELFMAG)) page -= IMAGE_ALIGNMENT;
  return page;
}

static const void *table(const char *image, Elf64_Sxword tag) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
  const Elf64_Phdr *segments = (const Elf64_Phdr *)(image + header->e_phoff);
  for (int i = 0; i < header->e_phnum; i++) {
    if (segments[i].p_type != PT_DYNAMIC) continue;
    for (const Elf64_Dyn *entry = (const Elf64_Dyn *)(image + segments[i].p_vaddr); entry->d_tag != DT_NULL; entry++) {
      if (entry->d_tag == tag) return image + entry->d_un.d_ptr;
    }
  }
  fail("the code object at %p lacks dynamic table %ld", image, tag);
}

const char *kernel_symbol(uint64_t kernel_object) {
  const char *image = image_of(kernel_object), *names = table(image, DT_STRTAB);
  const Elf64_Sym *symbols = table(image, DT_SYMTAB);
  const Elf64_Word *hash = table(image, DT_HASH); // its second word counts the symbols
  for (Elf64_Word i = 0; i < hash[1]; i++) {
    if ((uintptr_t)image + symbols[i].st_value == kernel_object) return names + symbols[i].st_name;
  }
  fail("no kernel at %#lx", kernel_object);
}
