# shellcheck shell=bash
# Writes what the kernel driver shows in sysfs: one CPU node and one GPU node.

# properties FILE NAME=VALUE...
properties() {
  mkdir -p "${1%/*}"
  printf '%s\n' "${@:2}" | tr '=' ' ' >"$1"
}

# write_topology ISA DOORBELL DIR
write_topology() {
  local target doorbell cpu=$3/nodes/0 gpu=$3/nodes/1 lanes=64
  case $1 in
  gfx908) target=90008 ;;
  gfx90a) target=90010 ;;
  gfx942) target=90402 ;;
  gfx1030) target=100300 lanes=32 ;;
  *) die "TIDEMARK_AMD_ISA must be gfx908, gfx90a, gfx942 or gfx1030, not $1" ;;
  esac
  case $2 in
  legacy) doorbell=1 ;;
  direct | intercept) doorbell=2 ;;
  *) die "TIDEMARK_AMD_DOORBELL must be direct, legacy or intercept, not $2" ;;
  esac
  local memory=$((4 << 30)) first_simd=$((1 << 31)) reports_exceptions=$((1 << 29))

  properties "$3/system_properties" platform_oem=0 platform_id=0 platform_rev=0
  properties "$3/generation_id" 1

  properties "$cpu/gpu_id" 0
  properties "$cpu/properties" "cpu_cores_count=$(getconf _NPROCESSORS_ONLN)" cpu_core_id_base=0 simd_count=0 \
    max_engine_clk_ccompute=2000 mem_banks_count=1 caches_count=0 io_links_count=1
  properties "$cpu/mem_banks/0/properties" heap_type=0 size_in_bytes=$memory
  properties "$cpu/io_links/0/properties" type=2 node_from=0 node_to=1 weight=20

  properties "$gpu/gpu_id" 7001
  properties "$gpu/properties" vendor_id=$((0x1002)) device_id=1 unique_id=1 location_id=256 drm_render_minor=128 \
    gfx_target_version=$target fw_version=1000 capability=$((doorbell << 12 | reports_exceptions)) \
    cpu_cores_count=0 simd_count=16 simd_id_base=$first_simd simd_per_cu=4 cu_per_simd_array=4 \
    simd_arrays_per_engine=1 array_count=1 num_xcc=1 num_cp_queues=24 max_engine_clk_fcompute=1500 \
    wave_front_size=$lanes max_waves_per_simd=8 max_slots_scratch_cu=32 lds_size_in_kb=64 \
    mem_banks_count=1 caches_count=1 io_links_count=1
  # Heap type 1 is device memory that the host can map, as the processor thread must.
  properties "$gpu/mem_banks/0/properties" heap_type=1 size_in_bytes=$memory width=4096 mem_clk_max=1200
  properties "$gpu/caches/0/properties" processor_id_low=$first_simd level=1 type=9 size=16 cache_line_size=64
  properties "$gpu/io_links/0/properties" type=2 node_from=1 node_to=0 weight=20
}
