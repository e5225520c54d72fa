#include "machine/identity.h"

#include "base/memory.h"
#include "machine/limits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

static struct label dmi(const char *root, const char *field) {
    return read_first_line("%s/sys/class/dmi/id/%s", root, field);
}

static struct label cpu_field(const char *root, const char *key) {
    return read_keyed_value(label_of("%s/proc/cpuinfo", root).text, key);
}

static struct label read_model(const char *root) {
    static const char *const keys[] = {"model name", "cpu", "uarch"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct label model = cpu_field(root, keys[i]);
        if (model.text[0])
            return model;
    }
    struct label part = cpu_field(root, "CPU part");
    return part.text[0] ? label_of("Arm implementer %s part %s",
                                   cpu_field(root, "CPU implementer").text, part.text)
                        : part;
}

/* Only x86 has a flag for it, so elsewhere the firmware's own name has to tell. */
static struct label read_hypervisor(const char *root) {
    static const char *const makers[] = {"QEMU",
                                         "KVM",
                                         "VMware",
                                         "Xen",
                                         "VirtualBox",
                                         "Virtual Machine",
                                         "Google Compute Engine",
                                         "Parallels",
                                         "OpenStack"};
    struct label product =
        label_of("%s %s", dmi(root, "sys_vendor").text, dmi(root, "product_name").text);
    for (size_t i = 0; i < COUNT_OF(makers); i++)
        if (strstr(product.text, makers[i]))
            return label_of("%s", makers[i]);
    /* POWER's bare metal is PowerNV. */
    if (text_equal(cpu_field(root, "platform").text, "pSeries"))
        return label_of(strstr(cpu_field(root, "machine").text, "qemu") ? "KVM" : "PowerVM");
    if (strstr(product.text, "Amazon EC2") && !strstr(product.text, "metal"))
        return label_of("Amazon EC2");
    if (strstr(read_first_line(
                   "%s/sys/devices/system/clocksource/clocksource0/available_clocksource", root)
                   .text,
               "kvm-clock"))
        return label_of("KVM");
    return label_of(
        "%s", keyed_value_has_word(label_of("%s/proc/cpuinfo", root).text, "flags", "hypervisor")
                  ? "unnamed"
                  : "");
}

static struct label cpufreq(const char *root, int cpu, const char *file) {
    return read_first_line("%s/sys/devices/system/cpu/cpu%d/cpufreq/%s", root, cpu, file);
}

/* A governor keeps its settings with each CPU's, or once for all. */
static double read_governor_period_ns(const char *root, int cpu, const char *governor) {
    struct label file = label_of(
        "%s/%s", governor, text_equal(governor, "schedutil") ? "rate_limit_us" : "sampling_rate");
    return 1e3 *
           fmax(
               strtod(cpufreq(root, cpu, file.text).text, NULL),
               strtod(read_first_line("%s/sys/devices/system/cpu/cpufreq/%s", root, file.text).text,
                      NULL));
}

struct identity identity_read(const char *root, int cpu) {
    double quota_cpus = limit_of_cpus(root);
    struct utsname system = {0};
    uname(&system);
    struct identity identity = {
        .host = label_of("%s", system.nodename),
        .model = read_model(root),
        .microcode = cpu_field(root, "microcode"),
        .firmware = dmi(root, "bios_version"),
        .kernel = label_of("%s", system.release),
        .architecture = label_of("%s", system.machine),
        .hypervisor = read_hypervisor(root),
        .governor = cpufreq(root, cpu, "scaling_governor"),

        .quota_cpus = isinf(quota_cpus) ? 0 : quota_cpus,
    };
    if (identity.governor.text[0])
        identity.governor_period_ns = read_governor_period_ns(root, cpu, identity.governor.text);
    if (identity.firmware.text[0])
        label_add(&identity.firmware, " ", "%s", dmi(root, "bios_date").text);
    return identity;
}
