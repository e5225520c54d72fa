#include "counters/tables.h"

#include "base/memory.h"

#include <linux/perf_event.h>

#define HARDWARE(name, id)                                                                         \
    { name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id }
#define SOFTWARE(name, id)                                                                         \
    { name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id }
#define CACHE_EVENT(name, id, operation, result)                                                   \
    {                                                                                              \
        name, PERF_TYPE_HW_CACHE,                                                                  \
            PERF_COUNT_HW_CACHE_##id | PERF_COUNT_HW_CACHE_OP_##operation << 8 |                   \
                PERF_COUNT_HW_CACHE_RESULT_##result << 16                                          \
    }
#define READS(name, id)                                                                            \
    CACHE_EVENT(name "-loads", id, READ, ACCESS), CACHE_EVENT(name "-load-misses", id, READ, MISS)
#define WRITES(name, id)                                                                           \
    CACHE_EVENT(name "-stores", id, WRITE, ACCESS),                                                \
        CACHE_EVENT(name "-store-misses", id, WRITE, MISS)

const struct generic_event generic_events[] = {
    SOFTWARE("task-clock", TASK_CLOCK),
    SOFTWARE("cpu-clock", CPU_CLOCK),
    SOFTWARE("page-faults", PAGE_FAULTS),
    SOFTWARE("faults", PAGE_FAULTS),
    SOFTWARE("minor-faults", PAGE_FAULTS_MIN),
    SOFTWARE("major-faults", PAGE_FAULTS_MAJ),
    SOFTWARE("context-switches", CONTEXT_SWITCHES),
    SOFTWARE("cs", CONTEXT_SWITCHES),
    SOFTWARE("cpu-migrations", CPU_MIGRATIONS),
    SOFTWARE("migrations", CPU_MIGRATIONS),
    SOFTWARE("alignment-faults", ALIGNMENT_FAULTS),
    SOFTWARE("emulation-faults", EMULATION_FAULTS),
    HARDWARE("cycles", CPU_CYCLES),
    HARDWARE("cpu-cycles", CPU_CYCLES),
    HARDWARE("instructions", INSTRUCTIONS),
    HARDWARE("branches", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-misses", BRANCH_MISSES),
    HARDWARE("cache-references", CACHE_REFERENCES),
    HARDWARE("cache-misses", CACHE_MISSES),
    HARDWARE("bus-cycles", BUS_CYCLES),
    HARDWARE("ref-cycles", REF_CPU_CYCLES),
    HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
    HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
    READS("L1-dcache", L1D),
    WRITES("L1-dcache", L1D),
    READS("L1-icache", L1I),
    READS("LLC", LL),
    WRITES("LLC", LL),
    READS("dTLB", DTLB),
    WRITES("dTLB", DTLB),
    READS("iTLB", ITLB),
    READS("branch", BPU),
    READS("node", NODE),
    WRITES("node", NODE),
};
const size_t generic_event_count = COUNT_OF(generic_events);

#define EVENT(name, designs, config)                                                               \
    { name, designs, config, NULL }
#define EIGHT_PORTS(prefix, designs, ...)                                                          \
    {prefix ".port_0", designs, 0x01A1, WORDS_0 __VA_ARGS__},                                      \
        {prefix ".port_1", designs, 0x02A1, WORDS_1},                                              \
        {prefix ".port_2", designs, 0x04A1, "load, store address"},                                \
        {prefix ".port_3", designs, 0x08A1, "load, store address"},                                \
        {prefix ".port_4", designs, 0x10A1, "store data"},                                         \
        {prefix ".port_5", designs, 0x20A1, "ALU, LEA, vector ALU"},                               \
        {prefix ".port_6", designs, 0x40A1, "ALU, shift, branch"}, {                               \
        prefix ".port_7", designs, 0x80A1, "simple store address"                                  \
    }
#define WORDS_0 "ALU, branch, FMA, FP multiply, divide"
#define WORDS_1 "ALU, LEA, FMA, FP multiply, FP add"
#define COVE_PORT_0 "ALU, shift, branch, vector ALU, FMA, FP divide"
#define COVE_PORT_1 "ALU, integer multiply and divide, vector below 512 bits"
#define FILLS_NAME(name) "ls_dmnd_fills_from_sys." name
#define FILLS(name, designs, mask) EVENT(FILLS_NAME(name), designs, (mask) << 8 | 0x43)

const struct native_event native_events[] = {
    {"uops_dispatched_port.port_0", BRIDGES, 0x01A1, "ALU, FP multiply, divide"},
    {"uops_dispatched_port.port_1", BRIDGES, 0x02A1, "ALU, FP add"},
    {"uops_dispatched_port.port_2", BRIDGES, 0x0CA1, "load, store address"},
    {"uops_dispatched_port.port_3", BRIDGES, 0x30A1, "load, store address"},
    {"uops_dispatched_port.port_4", BRIDGES, 0x40A1, "store data"},
    {"uops_dispatched_port.port_5", BRIDGES, 0x80A1, "ALU, branch"},
    EIGHT_PORTS("uops_executed_port", WELLS, ),
    EIGHT_PORTS("uops_dispatched_port", SKYLAKES, ", FP add"),
    {"uops_dispatched.port_0", ICE_LAKES, 0x01A1, COVE_PORT_0},
    {"uops_dispatched.port_1", ICE_LAKES, 0x02A1, COVE_PORT_1},
    {"uops_dispatched.port_2_3", ICE_LAKES, 0x04A1, "load"},
    {"uops_dispatched.port_4_9", ICE_LAKES, 0x10A1, "store data"},
    {"uops_dispatched.port_5", ICE_LAKES, 0x20A1, "ALU, LEA, vector ALU, shuffle"},
    {"uops_dispatched.port_6", ICE_LAKES, 0x40A1, "ALU, shift, LEA, branch"},
    {"uops_dispatched.port_7_8", ICE_LAKES, 0x80A1, "store address"},
    {"uops_dispatched.port_0", GOLDEN_COVES, 0x01B2, COVE_PORT_0},
    {"uops_dispatched.port_1", GOLDEN_COVES, 0x02B2, COVE_PORT_1},
    {"uops_dispatched.port_2_3_10", GOLDEN_COVES, 0x04B2, "load"},
    {"uops_dispatched.port_4_9", GOLDEN_COVES, 0x10B2, "store data"},
    {"uops_dispatched.port_5_11", GOLDEN_COVES, 0x20B2, "ALU, LEA, vector ALU, shuffle, FMA"},
    {"uops_dispatched.port_6", GOLDEN_COVES, 0x40B2, "ALU, shift, LEA, branch"},
    {"uops_dispatched.port_7_8", GOLDEN_COVES, 0x80B2, "store address"},
    {"uops_dispatched.alu", LNC, 0x02B2, "ALU"},
    {"uops_dispatched.load", LNC, 0x04B2, "load"},
    {"uops_dispatched.slow", LNC, 0x08B2, "slow integer, such as multiply"},
    {"uops_dispatched.std", LNC, 0x10B2, "store data"},
    {"uops_dispatched.shift", LNC, 0x20B2, "shift"},
    {"uops_dispatched.jmp", LNC, 0x40B2, "branch"},
    {"uops_dispatched.sta", LNC, 0x80B2, "store address"},
    EVENT("uops_dispatched.int_eu_all", LNC, 0x01B2),
    {"fpu_pipe_assignment.total0", ZEN1 | ZEN2 | ZEN3, 0x0100, "FP pipe 0: multiply, FMA"},
    {"fpu_pipe_assignment.total1", ZEN1 | ZEN2 | ZEN3, 0x0200, "FP pipe 1: multiply, FMA"},
    {"fpu_pipe_assignment.total2", ZEN1 | ZEN2 | ZEN3, 0x0400, "FP pipe 2: add"},
    {"fpu_pipe_assignment.total3", ZEN1 | ZEN2 | ZEN3, 0x0800, "FP pipe 3: add, divide"},
    {"de_dis_ops_from_decoder.any_integer_dispatch", ZEN3 | ZEN4_ON, 0x08AB, "integer unit"},
    {"de_dis_ops_from_decoder.any_fp_dispatch", ZEN3 | ZEN4_ON, 0x04AB, "FP and vector unit"},
    {"ls_dispatch.ld_dispatch", ZEN, 0x0129, "load"},
    {"ls_dispatch.store_dispatch", ZEN, 0x0229, "store"},
    {"ls_dispatch.ld_st_dispatch", ZEN, 0x0429, "load and store in one"},
    {"dp_spec", NEOVERSE, 0x73, "integer"},
    {"ld_spec", NEOVERSE, 0x70, "load"},
    {"st_spec", NEOVERSE, 0x71, "store"},
    {"ase_spec", NEOVERSE, 0x74, "SIMD"},
    {"vfp_spec", NEOVERSE, 0x75, "scalar FP"},
    {"crypto_spec", NEOVERSE, 0x77, "cryptography"},
    {"br_immed_spec", NEOVERSE, 0x78, "direct branch"},
    {"br_indirect_spec", NEOVERSE, 0x7A, "indirect branch"},
    {"sve_inst_spec", SVE_NEOVERSE, 0x8006, "SVE"},

    EVENT("longest_lat_cache.reference", INTEL | ATOM_SERVER, 0x4F2E),
    EVENT("longest_lat_cache.miss", INTEL | ATOM_SERVER, 0x412E),
    EVENT("l1d.replacement", INTEL & ~LNC, 0x0151),
    EVENT("l2_rqsts.all_demand_data_rd", BRIDGES, 0x0324),
    EVENT("l2_rqsts.all_demand_data_rd", WELLS | SKYLAKE_ON | LNC, 0xE124),
    EVENT("l2_rqsts.demand_data_rd_miss", WELLS | SKYLAKE_ON | LNC, 0x2124),
    EVENT("l2_rqsts.all_rfo", WELLS | SKYLAKE_ON, 0xE224),
    EVENT("l2_rqsts.rfo_miss", WELLS | SKYLAKE_ON, 0x2224),
    EVENT("l2_store_lock_rqsts.all", BRIDGES, 0x0F27),
    EVENT("l2_trans.rfo", WELLS, 0x02F0),
    EVENT("mem_load_retired.l1_hit", INTEL & ~LNC, 0x01D1),
    EVENT("mem_load_retired.l1_miss", SKYLAKE_ON | LNC, 0x08D1),
    EVENT("mem_inst_retired.all_loads", SKYLAKE_ON | LNC, 0x81D0),
    EVENT("mem_load_retired.l2_hit", INTEL, 0x02D1),
    EVENT("mem_load_retired.l3_hit", INTEL, 0x04D1),
    EVENT("mem_load_retired.l3_miss", INTEL & ~SNB, 0x20D1),
    EVENT("mem_load_retired.fb_hit", INTEL, 0x40D1),
    EVENT("mem_load_l3_hit_retired.xsnp_miss", INTEL, 0x01D2),
    EVENT("mem_load_l3_hit_retired.xsnp_hit", BRIDGES | WELLS | SKYLAKE_ON, 0x02D2),
    EVENT("mem_load_l3_hit_retired.xsnp_no_fwd", ICE_LAKES | GOLDEN_COVES, 0x02D2),
    EVENT("mem_load_l3_hit_retired.xsnp_hitm", INTEL, 0x04D2),
    EVENT("mem_load_l3_hit_retired.xsnp_fwd", ICE_LAKES | GOLDEN_COVES, 0x04D2),
    EVENT("mem_load_l3_hit_retired.xsnp_fwd", LNC, 0x10D2),
    EVENT("mem_load_l3_hit_retired.xsnp_none", INTEL & ~LNC, 0x08D2),
    EVENT("mem_load_l3_miss_retired.local_dram", IVT, 0x03D3),
    EVENT("mem_load_l3_miss_retired.local_dram", HSX | SKX | ICX | SPR, 0x01D3),
    EVENT("mem_load_l3_miss_retired.remote_dram", IVT, 0x0CD3),
    EVENT("mem_load_l3_miss_retired.remote_dram", HSX, 0x04D3),
    EVENT("mem_load_l3_miss_retired.remote_dram", SKX | ICX | SPR, 0x02D3),
    EVENT("mem_load_l3_miss_retired.remote_hitm", IVT | HSX, 0x10D3),
    EVENT("mem_load_l3_miss_retired.remote_hitm", SKX | ICX | SPR, 0x04D3),
    EVENT("mem_load_l3_miss_retired.remote_fwd", IVT | HSX, 0x20D3),
    EVENT("mem_load_l3_miss_retired.remote_fwd", SKX | ICX | SPR, 0x08D3),
    EVENT("mem_inst_retired.lock_loads", SKYLAKE_ON, 0x21D0),
    EVENT("machine_clears.memory_ordering", INTEL & ~LNC, 0x02C3),

    FILLS("local_l2", ZEN, 0x01),
    FILLS("local_ccx", ZEN, 0x02),
    FILLS("near_cache", ZEN3 | ZEN4_ON, 0x04),
    FILLS("dram_io_near", ZEN, 0x08),
    FILLS("far_cache", ZEN, 0x10),
    FILLS("dram_io_far", ZEN, 0x40),
    FILLS("alternate_memories", ZEN4_ON, 0x80),
    /* Unions of those masks. */
    FILLS("all", ZEN1 | ZEN2, 0x5B),
    FILLS("all", ZEN3, 0x5F),
    FILLS("all", ZEN4_ON, 0xDF),
    FILLS("beyond_l2", ZEN1 | ZEN2, 0x5A),
    FILLS("beyond_l2", ZEN3, 0x5E),
    FILLS("beyond_l2", ZEN4_ON, 0xDE),
    FILLS("beyond_ccx", ZEN1 | ZEN2, 0x58),
    FILLS("beyond_ccx", ZEN3, 0x5C),
    FILLS("beyond_ccx", ZEN4_ON, 0xDC),
    FILLS("other_ccx", ZEN3 | ZEN4_ON, 0x14),
    EVENT("l2_request_g1.rd_blk_l", ZEN, 0x8060),
    EVENT("l2_request_g1.rd_blk_x", ZEN, 0x4060),
    EVENT("l2_cache_req_stat.ls_rd_blk_c", ZEN, 0x0864),
    EVENT("ex_ret_ops", ZEN, 0x00C1),
    EVENT("ls_locks.bus_lock", ZEN, 0x0125),

    EVENT("l1d_cache", ARM_COMMON, 0x04),
    EVENT("l1d_cache_refill", ARM_COMMON, 0x03),
    EVENT("l2d_cache", ARM_COMMON, 0x16),
    EVENT("l2d_cache_refill", ARM_COMMON, 0x17),
    EVENT("l2d_cache_rd", NEOVERSE, 0x50),
    EVENT("l2d_cache_wr", NEOVERSE, 0x51),
    EVENT("ll_cache_rd", NEOVERSE, 0x36),
    EVENT("ll_cache_miss_rd", NEOVERSE, 0x37),
    EVENT("remote_access", NEOVERSE, 0x31),
    EVENT("inst_spec", NEOVERSE, 0x1B),
    EVENT("strex_pass_spec", NEOVERSE, 0x6D),
    EVENT("strex_fail_spec", NEOVERSE, 0x6E),
};
const size_t native_event_count = COUNT_OF(native_events);

#define REFILLS_NAME(name) "ls_refills_from_sys.ls_mabresp_" name

const struct spelling spellings[] = {
    {WELLS, "uops_dispatched_port", "uops_executed_port"},
    {SKYLAKES, "uops_executed_port", "uops_dispatched_port"},
    {WELLS, "mem_load_uops_", "mem_load_"},
    {ZEN1 | ZEN2, REFILLS_NAME("lcl_l2"), FILLS_NAME("local_l2")},
    {ZEN1 | ZEN2, REFILLS_NAME("lcl_cache"), FILLS_NAME("local_ccx")},
    {ZEN1 | ZEN2, REFILLS_NAME("lcl_dram"), FILLS_NAME("dram_io_near")},
    {ZEN1 | ZEN2, REFILLS_NAME("rmt_cache"), FILLS_NAME("far_cache")},
    {ZEN1 | ZEN2, REFILLS_NAME("rmt_dram"), FILLS_NAME("dram_io_far")},
    {ZEN3, FILLS_NAME("lcl_l2"), FILLS_NAME("local_l2")},
    {ZEN3, FILLS_NAME("int_cache"), FILLS_NAME("local_ccx")},
    {ZEN3, FILLS_NAME("ext_cache_local"), FILLS_NAME("near_cache")},
    {ZEN3, FILLS_NAME("mem_io_local"), FILLS_NAME("dram_io_near")},
    {ZEN3, FILLS_NAME("ext_cache_remote"), FILLS_NAME("far_cache")},
    {ZEN3, FILLS_NAME("mem_io_remote"), FILLS_NAME("dram_io_far")},
};
const size_t spelling_count = COUNT_OF(spellings);

/* perf's generic cache-misses is an L2 miss on AMD and an L1 miss on Arm, so it is no fallback. */
const struct alias aliases[] = {
    {"llc-miss", "l3-miss", SNB | ATOM_SERVER, "longest_lat_cache.miss"},
    {"llc-miss", "l3-miss", INTEL, "mem_load_retired.l3_miss"},
    {"llc-miss", "l3-miss", ZEN, "ls_dmnd_fills_from_sys.beyond_ccx"},
    {"llc-miss", "l3-miss", NEOVERSE, "ll_cache_miss_rd"},
    {"llc-miss", "l3-miss", 0, "LLC-load-misses"},
    {"l3-total-miss", "PAPI_L3_TCM", INTEL | ATOM_SERVER, "longest_lat_cache.miss"},
    {"l1-miss", "PAPI_L1_DCM", INTEL & ~LNC, "l1d.replacement"},
    {"l1-miss", "PAPI_L1_DCM", LNC, "mem_load_retired.l1_miss"},
    {"l1-miss", "PAPI_L1_DCM", ZEN, "ls_dmnd_fills_from_sys.all"},
    {"l1-miss", "PAPI_L1_DCM", ARM_COMMON, "l1d_cache_refill"},
    {"l1-miss", "PAPI_L1_DCM", 0, "L1-dcache-load-misses"},
    {"l2-miss", "PAPI_L2_DCM", WELLS | SKYLAKE_ON | LNC, "l2_rqsts.demand_data_rd_miss"},
    {"l2-miss", "PAPI_L2_DCM", ZEN, "l2_cache_req_stat.ls_rd_blk_c"},
    {"l2-miss", "PAPI_L2_DCM", ARM_COMMON, "l2d_cache_refill"},
    {"l2-data-reads", "PAPI_L2_DCR", INTEL, "l2_rqsts.all_demand_data_rd"},
    {"l2-data-reads", "PAPI_L2_DCR", ZEN, "l2_request_g1.rd_blk_l"},
    {"l2-data-reads", "PAPI_L2_DCR", NEOVERSE, "l2d_cache_rd"},
    {"l2-data-writes", "PAPI_L2_DCW", BRIDGES, "l2_store_lock_rqsts.all"},
    {"l2-data-writes", "PAPI_L2_DCW", WELLS, "l2_trans.rfo"},
    {"l2-data-writes", "PAPI_L2_DCW", SKYLAKE_ON, "l2_rqsts.all_rfo"},
    {"l2-data-writes", "PAPI_L2_DCW", ZEN, "l2_request_g1.rd_blk_x"},
    {"l2-data-writes", "PAPI_L2_DCW", NEOVERSE, "l2d_cache_wr"},
    {"remote-modified", "hitm", INTEL, "mem_load_l3_hit_retired.xsnp_hitm"},
};
const size_t alias_count = COUNT_OF(aliases);

const struct companion companions[] = {
    {"remote-modified", INTEL_SERVERS, "mem_load_l3_miss_retired.remote_hitm"},
    {"hitm", INTEL_SERVERS, "mem_load_l3_miss_retired.remote_hitm"},
};
const size_t companion_count = COUNT_OF(companions);

const struct cache_events cache_events[] = {
    {"L1", ARM_COMMON, "l1d_cache", "l1d_cache_refill"},
    /* E-cores lack the generic events. */
    {"L1", ADL | LNC, "mem_inst_retired.all_loads", "mem_load_retired.l1_miss"},
    {"L1", 0, "L1-dcache-loads", "L1-dcache-load-misses"},
    {"L2", WELLS | SKYLAKE_ON | LNC, "l2_rqsts.all_demand_data_rd", "l2_rqsts.demand_data_rd_miss"},
    {"L2", ZEN, "ls_dmnd_fills_from_sys.all", "ls_dmnd_fills_from_sys.beyond_l2"},
    {"L2", ARM_COMMON, "l2d_cache", "l2d_cache_refill"},
    {"L3", INTEL | ATOM_SERVER, "longest_lat_cache.reference", "longest_lat_cache.miss"},
    {"L3", ZEN, "ls_dmnd_fills_from_sys.beyond_l2", "ls_dmnd_fills_from_sys.beyond_ccx"},
    {"L3", NEOVERSE, "ll_cache_rd", "ll_cache_miss_rd"},
    {"L3", 0, "LLC-loads", "LLC-load-misses"},
};
const size_t cache_event_count = COUNT_OF(cache_events);

const struct source_event source_events[] = {
    {INTEL, "mem_load_retired.l2_hit", "own L2", FROM_OWN_L2, COUNTS_LOADS},
    {INTEL & ~LNC, "mem_load_l3_hit_retired.xsnp_none", "L3", FROM_L3, COUNTS_LOADS},
    {INTEL & ~LNC, "mem_load_l3_hit_retired.xsnp_miss", "L3, after a snoop", FROM_L3, COUNTS_LOADS},
    {INTEL & ~LNC, "mem_load_l3_hit_retired.xsnp_hit", "another core, clean", FROM_CLEAN_NEIGHBOUR,
     COUNTS_LOADS},
    {LNC, "mem_load_l3_hit_retired.xsnp_fwd", "another core, forwarded", FROM_NEIGHBOUR,
     COUNTS_LOADS},
    /* On some designs this one also counts clean lines that were forwarded. */
    {INTEL, "mem_load_l3_hit_retired.xsnp_hitm", "another core, modified", FROM_NEIGHBOUR,
     COUNTS_LOADS},
    {INTEL & ~(SNB | INTEL_SERVERS), "mem_load_retired.l3_miss", "beyond the L3",
     FROM_FAR_CACHE | FROM_MEMORY, COUNTS_LOADS},
    {INTEL_SERVERS, "mem_load_l3_miss_retired.local_dram", "local memory", FROM_MEMORY,
     COUNTS_LOADS},
    {INTEL_SERVERS, "mem_load_l3_miss_retired.remote_dram", "remote memory", FROM_MEMORY,
     COUNTS_LOADS},
    {INTEL_SERVERS, "mem_load_l3_miss_retired.remote_hitm", "another socket's cache, modified",
     FROM_FAR_CACHE, COUNTS_LOADS},
    {INTEL_SERVERS, "mem_load_l3_miss_retired.remote_fwd", "another socket's cache, clean",
     FROM_FAR_CACHE, COUNTS_LOADS},
    {WELLS | SKYLAKE_ON, "l2_rqsts.rfo_miss", "beyond the L2", BEYOND_L2, COUNTS_STORES},
    {ZEN, "ls_dmnd_fills_from_sys.local_l2", "own L2", FROM_OWN_L2, COUNTS_BOTH},
    {ZEN1 | ZEN2, "ls_dmnd_fills_from_sys.local_ccx", "a cache on this die",
     FROM_L3 | FROM_NEIGHBOUR | FROM_FAR_CACHE, COUNTS_BOTH},
    {ZEN3 | ZEN4_ON, "ls_dmnd_fills_from_sys.local_ccx", "the L3 or another core of this CCX",
     FROM_L3 | FROM_NEIGHBOUR, COUNTS_BOTH},
    {ZEN3 | ZEN4_ON, "ls_dmnd_fills_from_sys.near_cache", "another CCX, homed near", FROM_FAR_CACHE,
     COUNTS_BOTH},
    {ZEN, "ls_dmnd_fills_from_sys.far_cache", "another CCX, homed far", FROM_FAR_CACHE,
     COUNTS_BOTH},
    {ZEN, "ls_dmnd_fills_from_sys.dram_io_near", "local memory", FROM_MEMORY, COUNTS_BOTH},
    {ZEN, "ls_dmnd_fills_from_sys.dram_io_far", "remote memory", FROM_MEMORY, COUNTS_BOTH},
    {ARM_COMMON, "l2d_cache_refill", "beyond the L2", BEYOND_L2, COUNTS_BOTH},
};
const size_t source_event_count = COUNT_OF(source_events);
