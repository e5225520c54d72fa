#include "counters/l3.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

#define LINE_BYTES 64

uint64_t l3_config(const struct processor *processor, enum l3_count count) {
    /* Family 17h has a bit for each slice and thread. Later ones name a slice, or enable them all.
     */
    bool has_masks = is_design(processor, ZEN1 | ZEN2);
    uint64_t everywhere = has_masks ? 0xFF0F000000000000 : 0x0300C00000000000;
    if (count >= L3_SLICE) {
        uint64_t slice = count - L3_SLICE;
        return has_masks ? (slice < 4 ? 0xFF0000000000FF04 | 1ULL << (48 + slice) : 0)
                         : 0x030080000000FF04 | slice << 48;
    }
    static const uint64_t summed[] = {0xFF04, 0x0104, 0x0090, 0x1F9A, 0, 0};
    static const uint64_t sampled[] = {0xFF04, 0x0104, 0x3FAC, 0x3FAD, 0x03AD, 0x0CAD};
    if (is_design(processor, ZEN3) && count == L3_REQUESTS)
        return everywhere | 0xFF9A;
    if (!is_design(processor, ZEN4_ON))
        return summed[count] ? everywhere | summed[count] : 0;
    return everywhere | sampled[count] | (count >= L3_LATENCY ? 3ULL << 48 : 0);
}

struct label l3_count_name(enum l3_count count) {
    static const char *const names[] = {"accesses",
                                        "misses",
                                        "summed miss latency",
                                        "requests in that sum",
                                        "requests served by DRAM",
                                        "requests served by another CCX"};
    return count < L3_SLICE ? label_of("%s", names[count])
                            : label_of("accesses to slice %u", count - L3_SLICE);
}

bool l3_discover(const struct processor *processor, struct l3_layout *layout, struct error *error) {
    *layout = (struct l3_layout){0};
    struct label type = pmu_file(processor, "amd_l3", "type");
    if (!type.text[0]) {
        AUTO_FREE char *cpuinfo = text_of("%s/proc/cpuinfo", processor->root);
        if (keyed_value_has_word(cpuinfo, "flags", "perfctr_llc"))
            return FAIL(error, STATUS_UNSUPPORTED,
                        "the L3's counters need a module that is not loaded. Load it with: sudo "
                        "modprobe amd_uncore");
        return FAIL(error, STATUS_UNSUPPORTED,
                    "there is no L3 PMU in this VM: the processor shows no perfctr_llc flag. Run "
                    "on bare metal.");
    }
    layout->type = (uint32_t)strtoul(type.text, NULL, 10);
    /* Older kernels count every slice whatever they are told. */
    layout->tells_slices_apart = pmu_file(processor, "amd_l3", "format/slicemask").text[0] ||
                                 pmu_file(processor, "amd_l3", "format/sliceid").text[0];
    AUTO(cpu_list_free) struct cpu_list delegates = {0};
    if (!cpu_list_parse(pmu_file(processor, "amd_l3", "cpumask").text, &delegates, error))
        return FAIL(error, STATUS_FAILED, "amd_l3's cpumask: %s", error->message);
    for (size_t i = 0; i < delegates.count; i++) {
        struct ccx *ccx = APPEND(layout->ccxs, layout->ccx_count);
        ccx->delegate = delegates.ids[i];
        AUTO_FREE char *cache =
            text_of("%s/sys/devices/system/cpu/cpu%d/cache/index3", processor->root, ccx->delegate);
        if (!text_equal(read_first_line("%s/level", cache).text, "3") ||
            !cpu_list_parse(read_first_line("%s/shared_cpu_list", cache).text, &ccx->cpus, error))
            return FAIL(error, STATUS_FAILED,
                        "the kernel does not say which CPUs share CPU %d's L3", ccx->delegate);
    }
    return true;
}

const struct l3_event l3_events[] = {{"l3_lookup_state.all_coherent_accesses_to_l3", L3_ACCESSES},
                                     {"l3_lookup_state.all_l3_req_typs", L3_ACCESSES},
                                     {"l3_accesses", L3_ACCESSES},
                                     {"l3_lookup_state.l3_miss", L3_MISSES},
                                     {"l3_misses", L3_MISSES}};
const size_t l3_event_count = COUNT_OF(l3_events);

bool resolve_l3_event(const struct processor *processor, enum l3_count count,
                      struct event_code *code, struct error *error) {
    if (!is_design(processor, ZEN))
        return FAIL(error, STATUS_UNSUPPORTED, "%s is an event of AMD's L3, and this is %s",
                    code->name.text, processor_words(processor));
    AUTO(l3_layout_free) struct l3_layout layout = {0};
    if (processor->is_this_machine && !l3_discover(processor, &layout, error))
        return false;
    code->pmu = label_of("amd_l3");
    /* Another machine's kernel would give the PMU a type of its own. */
    code->attr.type = processor->is_this_machine ? layout.type : UNKNOWN_PMU_TYPE;
    code->attr.config = l3_config(processor, count);
    return true;
}

void l3_layout_free(struct l3_layout *layout) {
    for (size_t i = 0; i < layout->ccx_count; i++)
        cpu_list_free(&layout->ccxs[i].cpus);
    free(layout->ccxs);
}

/* A divisor of zero gives no finite number, and so a null. */
void l3_record_figures(const struct processor *processor, const struct l3_counts *counts,
                       json_t *record) {
    const double *count = counts->counts;
    bool is_sampled = is_design(processor, ZEN4_ON);
    double clocks = is_sampled ? NAN : 16 * count[L3_LATENCY] / count[L3_REQUESTS];
    double latency_ns =
        is_sampled ? 10 * count[L3_LATENCY] / count[L3_REQUESTS] : clocks * 1e9 / counts->clock_hz;
    put_number(record, "accesses", count[L3_ACCESSES]);
    put_number(record, "misses", count[L3_MISSES]);
    put_number(record, "hit_rate", 1 - count[L3_MISSES] / count[L3_ACCESSES]);
    put_number(record, "hit_gb_per_s",
               LINE_BYTES * (count[L3_ACCESSES] - count[L3_MISSES]) / counts->seconds / 1e9);
    put_number(record, "miss_gb_per_s", LINE_BYTES * count[L3_MISSES] / counts->seconds / 1e9);
    put_number(record, "clock_ghz", counts->clock_hz / 1e9);
    put_number(record, "requests", count[L3_REQUESTS]);
    put_number(record, "request_gb_per_s",
               is_sampled ? NAN : LINE_BYTES * count[L3_REQUESTS] / counts->seconds / 1e9);
    put_number(record, "miss_latency_ns", latency_ns);
    put_number(record, "miss_latency_clocks", clocks);
    /* Where latency is only sampled, Little's law gives it from the rate of misses. */
    put_number(record, "outstanding_misses",
               is_sampled ? count[L3_MISSES] / counts->seconds * latency_ns / 1e9
                          : 16 * count[L3_LATENCY] / (counts->clock_hz * counts->seconds));
    put_number(record, "from_dram_share", count[L3_FROM_DRAM] / count[L3_REQUESTS]);
    put_number(record, "from_other_ccx_share", count[L3_FROM_OTHER_CCX] / count[L3_REQUESTS]);
    json_t *slices = put_array(record, "slice_shares");
    for (size_t slice = 0; slice < MOST_SLICES && !isnan(count[L3_SLICE + slice]); slice++)
        json_array_append_new(slices, number_value(count[L3_SLICE + slice] / count[L3_ACCESSES]));
}
