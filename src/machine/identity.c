#include "machine/identity.h"

#include "base/memory.h"

#include <string.h>
#include <sys/utsname.h>

static struct label dmi(const char *field) {
    return read_first_line("/sys/class/dmi/id/%s", field);
}

static struct label cpu_field(const char *key) {
    return read_keyed_value("/proc/cpuinfo", key);
}

static struct label read_model(void) {
    static const char *const keys[] = {"model name", "cpu", "uarch"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct label model = cpu_field(keys[i]);
        if (model.text[0])
            return model;
    }
    struct label part = cpu_field("CPU part");
    return part.text[0] ? label_of("Arm implementer %s part %s", cpu_field("CPU implementer").text,
                                   part.text)
                        : part;
}

/* Only x86 has a flag for it, so elsewhere the firmware's own name has to tell. */
static struct label read_hypervisor(void) {
    static const char *const makers[] = {"QEMU",
                                         "KVM",
                                         "VMware",
                                         "Xen",
                                         "VirtualBox",
                                         "Virtual Machine",
                                         "Google Compute Engine",
                                         "Parallels",
                                         "OpenStack"};
    struct label product = label_of("%s %s", dmi("sys_vendor").text, dmi("product_name").text);
    for (size_t i = 0; i < COUNT_OF(makers); i++)
        if (strstr(product.text, makers[i]))
            return label_of("%s", makers[i]);
    if (strstr(product.text, "Amazon EC2") && !strstr(product.text, "metal"))
        return label_of("Amazon EC2");
    if (strstr(read_first_line("/sys/devices/system/clocksource/clocksource0/available_clocksource")
                   .text,
               "kvm-clock"))
        return label_of("KVM");
    return label_of("%s",
                    keyed_value_has_word("/proc/cpuinfo", "flags", "hypervisor") ? "unnamed" : "");
}

struct identity identity_read(int cpu) {
    struct utsname system = {0};
    uname(&system);
    struct identity identity = {
        .host = label_of("%s", system.nodename),
        .model = read_model(),
        .microcode = cpu_field("microcode"),
        .firmware = dmi("bios_version"),
        .kernel = label_of("%s", system.release),
        .architecture = label_of("%s", system.machine),
        .hypervisor = read_hypervisor(),
        .governor = read_first_line("/sys/devices/system/cpu/cpu%d/cpufreq/scaling_governor", cpu),
    };
    if (identity.firmware.text[0])
        label_add(&identity.firmware, " ", "%s", dmi("bios_date").text);
    return identity;
}
