/* Events to which libpfm 4.13 gives a code other than Intel's. Every name in Intel's lists was
 * compared, on each processor for which libpfm has a table. */

#include "base/memory.h"
#include "counters/tables.h"

const struct correction corrections[] = {
    {"br_inst_retired.all_branches", SNB, 0x00C4, 0},
    {"br_misp_retired.all_branches", SNB, 0x00C5, 0},
    {"move_elimination.int_eliminated", IVB | IVT, 0x0158, 0},
    {"move_elimination.int_not_eliminated", IVB | IVT, 0x0458, 0},
    {"mem_load_uops_llc_miss_retired.local_dram", IVT, 0x03D3, 0},
    {"l2_rqsts.l2_pf_miss", WELLS, 0x3024, 0},
    {"l2_rqsts.demand_data_rd_hit", WELLS, 0xC124, 0},
    {"l2_rqsts.rfo_hit", WELLS, 0xC224, 0},
    {"l2_rqsts.code_rd_hit", WELLS, 0xC424, 0},
    {"l2_rqsts.l2_pf_hit", WELLS, 0xD024, 0},
    {"uops_retired.total_cycles", WELLS, 0x108001C2, 0},
    {"uops_retired.stall_cycles", SKYLAKES, 0x18002C2, 0},
    {"uops_retired.total_cycles", SKYLAKES, 0x108002C2, 0},
    {"inst_retired.any", ICE_LAKES | SPR, 0x00C0, 0},
    {"topdown.backend_bound_slots", ICE_LAKES | SPR, 0x02A4, 0},
    {"mem_load_misc_retired.uc", ICE_LAKES, 0x04D4, 0},
    {"cpu_clk_unhalted.thread", SPR, 0x003C, 0},
    {"topdown.bad_spec_slots", SPR, 0x04A4, 0},
    {"topdown.br_mispredict_slots", SPR, 0x08A4, 0},
    {"topdown.memory_bound_slots", SPR, 0x10A4, 0},
    {"int_misc.unknown_branch_cycles", SPR, 0x40AD, 7},
    {"arith.idiv_active", SPR, 0x10008B0, 0},
    {"arith.int_divider_active", SPR, 0x10008B0, 0},
    {"exe.amx_busy", SPR, 0x02B7, 0},
    {"uops_retired.ms", SPR, 0x04C2, 8},
    {"mem_trans_retired.store_sample", SPR, 0x02CD, 0},
};
const size_t correction_count = COUNT_OF(corrections);
