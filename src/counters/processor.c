#include "counters/processor.h"

#include "base/memory.h"
#include "base/number_list.h"

#include <glob.h>
#include <libgen.h>
#include <stdlib.h>

#define INTEL_6(name, words, design, pfm, numbers)                                                 \
    { name, "Intel " words, design, pfm, "GenuineIntel", 6, numbers }
#define AMD(name, words, design, pfm, family, numbers)                                             \
    { name, "AMD " words, design, pfm, "AuthenticAMD", family, numbers }
#define ARM(name, words, design, pfm, part)                                                        \
    { name, "Arm Neoverse " words, design, pfm, "0x41", 0, part }

const struct model models[] = {
    INTEL_6("sandybridge", "Sandy Bridge", SNB, "snb", "42,45"),
    INTEL_6("ivybridge", "Ivy Bridge", IVB, "ivb", "58"),
    INTEL_6("ivytown", "Ivy Bridge-EP", IVT, "ivb_ep", "62"),
    INTEL_6("haswell", "Haswell", HSW, "hsw", "60,69,70"),
    INTEL_6("haswellx", "Haswell-EP", HSX, "hsw_ep", "63"),
    INTEL_6("broadwell", "Broadwell", BDW, "bdw", "61,71"),
    INTEL_6("broadwellx", "Broadwell-EP", BDW, "bdw_ep", "79,86"),
    INTEL_6("skylake", "Skylake", SKL, "skl", "78,94,142,158,165,166"),
    INTEL_6("skylakex", "Skylake-SP or Cascade Lake", SKX, "skx", "85"),
    INTEL_6("icelake", "Ice Lake, Tiger Lake or Rocket Lake", ICL, "icl", "125,126,140,141,167"),
    INTEL_6("icelakex", "Ice Lake-SP", ICX, "icx", "106,108"),
    INTEL_6("alderlake", "Alder Lake or Raptor Lake", ADL, NULL, "151,154,183,186,191"),
    INTEL_6("meteorlake", "Meteor Lake", ADL, NULL, "170,172,181"),
    INTEL_6("sapphirerapids", "Sapphire Rapids", SPR, "spr", "143"),
    INTEL_6("emeraldrapids", "Emerald Rapids", SPR, "spr", "207"),
    INTEL_6("graniterapids", "Granite Rapids", SPR, NULL, "173,174"),
    INTEL_6("lunarlake", "Lunar Lake", LNC, NULL, "189"),
    INTEL_6("arrowlake", "Arrow Lake", LNC, NULL, "197,198"),
    INTEL_6("pantherlake", "Panther Lake", LNC, NULL, "204,213,229"),
    INTEL_6("sierraforest", "Sierra Forest", ATOM_SERVER, NULL, "175"),
    INTEL_6("clearwaterforest", "Clearwater Forest", ATOM_SERVER, NULL, "221"),
    AMD("zen", "Zen", ZEN1, "amd64_fam17h_zen1", 23, "0-47,80-95"),
    AMD("zen2", "Zen 2", ZEN2, "amd64_fam17h_zen2", 23, "48-79,96-127,144,145,160-175"),
    AMD("zen3", "Zen 3", ZEN3, "amd64_fam19h_zen3", 25, "0-15,32-95"),
    AMD("zen4", "Zen 4", ZEN4, "amd64_fam19h_zen4", 25, "16-31,96-175"),
    AMD("zen5", "Zen 5", ZEN5, NULL, 26, "0-47,64-79,96-127,208-215"),
    ARM("neoverse-n1", "N1", N1, "arm_n1", "3340"),
    ARM("neoverse-v1", "V1", SVE_NEOVERSE, "arm_v1", "3392"),
    ARM("neoverse-n2", "N2", SVE_NEOVERSE, "arm_n2", "3401"),
    ARM("neoverse-v2", "V2", SVE_NEOVERSE, "arm_v2", "3407"),
    ARM("neoverse-v3", "V3", SVE_NEOVERSE, NULL, "3459,3460"),
    ARM("neoverse-n3", "N3", SVE_NEOVERSE, NULL, "3470"),
    {"cobalt-100", "Microsoft Cobalt 100", SVE_NEOVERSE, "arm_n2", "0x6d", 0, "3401"},
    {"ampereone", "AmpereOne", AMPERE, NULL, "0xc0", 0, "2755,2756"},
};
const size_t model_count = COUNT_OF(models);

static struct label id_of(const char *vendor, long family, long number, long stepping) {
    return text_starts_with(vendor, "0x")
               ? label_of("0x%lx", strtol(vendor, NULL, 16) << 24 | number << 4)
               : label_of("%s-%ld-%lX-%lX", vendor, family, number, stepping);
}

struct processor processor_under(const char *root) {
    struct processor processor = {.is_this_machine = true, .root = root};
    AUTO_FREE char *path = text_of("%s/proc/cpuinfo", root);
    struct label vendor = read_keyed_value(path, "vendor_id");
    bool is_x86 = vendor.text[0];
    if (!is_x86)
        vendor = read_keyed_value(path, "CPU implementer");
    long family = is_x86 ? strtol(read_keyed_value(path, "cpu family").text, NULL, 10) : 0;
    long number = strtol(read_keyed_value(path, is_x86 ? "model" : "CPU part").text, NULL, 0);
    processor.id = id_of(vendor.text, family, number,
                         strtol(read_keyed_value(path, "stepping").text, NULL, 10));
    for (const struct model *model = models; model < models + model_count; model++) {
        AUTO(number_list_free) struct number_list numbers = {0};
        struct error unused;
        if (text_equal(model->vendor, vendor.text) && model->family == family &&
            number_list_parse(model->numbers, UINT16_MAX, &numbers, &unused) &&
            number_list_has(&numbers, (size_t)number))
            processor.model = model;
    }
    return processor;
}

bool processor_find(const char *name, struct processor *processor, struct error *error) {
    if (!name) {
        *processor = processor_under("");
        return true;
    }
    size_t index = 0;
    struct error unused;
    if (!parse_name(name, NAMES_IN(models, model_count, pfm_name), "", &index, &unused) &&
        !parse_name(name, NAMES_IN(models, model_count, name), "processor", &index, error))
        return FAIL(error, STATUS_BAD_INPUT,
                    "--cpu-model: %s\n'ccbench stat --list' ends with the names.", error->message);
    const struct model *model = &models[index];
    *processor = (struct processor){
        model, false, "", id_of(model->vendor, model->family, strtol(model->numbers, NULL, 10), 0),
        NULL};
    return true;
}

struct label pmu_file(const struct processor *processor, const char *pmu, const char *file) {
    return read_first_line("%s/sys/bus/event_source/devices/%s/%s", processor->root, pmu, file);
}

static void add_core_pmu(struct core_pmus *pmus, const struct processor *processor,
                         const char *name) {
    struct label type = pmu_file(processor, name, "type");
    if (!type.text[0] || pmus->count == MOST_CORE_PMUS)
        return;
    pmus->names[pmus->count] = label_of("%s", name);
    pmus->types[pmus->count++] = (uint32_t)strtoul(type.text, NULL, 10);
}

struct core_pmus core_pmus_of(const struct processor *processor) {
    struct core_pmus pmus = {0};
    add_core_pmu(&pmus, processor, "cpu");
    if (pmus.count)
        return pmus;
    add_core_pmu(&pmus, processor, "cpu_core");
    AUTO(globfree) glob_t found = {0};
    AUTO_FREE char *pattern = text_of("%s/sys/bus/event_source/devices/*/cpus", processor->root);
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = basename(dirname(found.gl_pathv[i]));
        if (!text_equal(name, "cpu_core"))
            add_core_pmu(&pmus, processor, name);
    }
    return pmus;
}
