#include "machine/limits.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The limit that one group sets: anything but a number above 0 if it sets none. */
typedef double group_limit(const char *folder);

static double number_in(const char *folder, const char *file) {
    return strtod(read_first_line("%s/%s", folder, file).text, NULL);
}

static double memory_of_group(const char *folder) {
    return fmax(number_in(folder, "memory.max"), number_in(folder, "memory.limit_in_bytes"));
}

static double cpus_of_group(const char *folder) {
    struct label line = read_first_line("%s/cpu.max", folder);
    if (!line.text[0])
        return number_in(folder, "cpu.cfs_quota_us") / number_in(folder, "cpu.cfs_period_us");
    char *period = NULL;
    double quota_us = strtod(line.text, &period);
    return quota_us / strtod(period, NULL);
}

/* A container sees its own group as the top one, whatever path the kernel gives. */
static double tightest_above(const char *mount, char *group, group_limit *limit_of) {
    double tightest = INFINITY;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        AUTO_FREE char *folder = text_of("%s%s", mount, group);
        double limit = limit_of(folder);
        if (limit > 0)
            tightest = fmin(tightest, limit);
    }
    return tightest;
}

/* Each line reads "number:controllers:group". Version 2 names no controller. */
static double tightest_limit(const char *root, const char *controller, group_limit *limit_of) {
    AUTO_FREE char *path = text_of("%s/proc/self/cgroup", root);
    FILE *groups = fopen(path, "re");
    if (!groups)
        return INFINITY;
    double tightest = INFINITY;
    AUTO_FREE char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, groups) > 0;) {
        char *group = trim_end(line);
        strsep(&group, ":");
        const char *controllers = strsep(&group, ":");
        if (!group || (controllers[0] && !strstr(label_of(",%s,", controllers).text,
                                                 label_of(",%s,", controller).text)))
            continue;
        AUTO_FREE char *mount =
            text_of("%s/sys/fs/cgroup/%s", root, controllers[0] ? controller : "");
        tightest = fmin(tightest, tightest_above(mount, group, limit_of));
    }
    fclose(groups);
    return tightest;
}

double limit_of_memory_bytes(const char *root) {
    return tightest_limit(root, "memory", memory_of_group);
}

double limit_of_cpus(const char *root) {
    return tightest_limit(root, "cpu", cpus_of_group);
}
