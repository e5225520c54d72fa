#include "engine/doubt.h"

const struct doubt_info doubt_infos[DOUBT_COUNT] = {
    [DOUBT_BUSY_CPU] = {"busy_cpu", "Something else kept taking a CPU, and may have disturbed its "
                                    "caches. Stop it, or choose other CPUs."},
    [DOUBT_CLOCK_MOVED] = {"clock_moved",
                           "The core clock changed by over 5% while sampling. Set the performance "
                           "governor, or turn turbo off; 'ccbench doctor' says how."},
    [DOUBT_BLOCKS_DISAGREE] =
        {"blocks_disagree",
         "The latency changed during the run, so its figures mix unlike conditions. Run again on a "
         "quiet machine; in a guest, have the vCPUs pinned."},
    [DOUBT_UNFINISHED] = {"unfinished", "The run ended before all of this was measured. If a "
                                        "survey's time ran out, raise --budget."},
    [DOUBT_HOMED_ELSEWHERE] = {"homed_elsewhere",
                               "Some CPUs' own nodes have no memory that this process may use, so "
                               "their lines are homed on the nearest node that has."},
    [DOUBT_FENCE_IGNORED] = {"fence_ignored",
                             "A chase or a group has no place for a fence, so -e does not apply."},
    [DOUBT_REMOTE_AS_LOCAL] =
        {"remote_as_local",
         "A remote access cost little more than a local one, so these CPUs seem to share a core. "
         "In a guest, have the vCPUs pinned, or choose others."},
    [DOUBT_STATE_DIFFERS] =
        {"state_differs", "The line was not where the event means it to be, so the figure is for "
                          "the state that was observed. To try another recipe, use --steps."},
    [DOUBT_PLACEMENT_UNVERIFIED] =
        {"placement_unverified",
         "The kernel refused NUMA calls, so the memory was placed by first touch and its node is "
         "unverified. In a container, add --cap-add SYS_NICE."},
    [DOUBT_IMPRECISE] = {"precision_not_reached",
                         "Time ran out before the interval was as tight as asked. Allow more time, "
                         "or use a quieter machine."},
    [DOUBT_TIME_LIMIT] = {"time_limit", "Time ran out before all samples were taken. Raise "
                                        "--time-limit, or use a quieter machine."},
    [DOUBT_COARSE_TIMER] =
        {"coarse_timer", "The timer's step is longer than a window, so only the mean has meaning, "
                         "not single samples. Leave --batch and -s unset, and raise -r."},
    [DOUBT_SMALL_PAGES] = {"small_pages",
                           "The kernel gave no huge pages, so large sizes include TLB misses. Set "
                           "/sys/kernel/mm/transparent_hugepage/enabled to madvise."},
    [DOUBT_CPU_QUOTA] =
        {"cpu_quota", "A CPU quota stops this process for part of the time, as it has more threads "
                      "than the quota allows. Limit a container by --cpuset-cpus, not by --cpus."},
    [DOUBT_CPUS_MOVED] =
        {"cpus_moved",
         "The distance between two CPUs kept changing, as when a host moves a guest's vCPUs, so "
         "figures may be of different placements. Have the vCPUs pinned."},
    [DOUBT_NEGATIVE] = {"negative_latency",
                        "The window was clearly shorter than its baseline, so the correction does "
                        "not hold here. Run 'ccbench validate'."},
    [DOUBT_OUT_OF_LINE] = {"out_of_line",
                           "A point of the curve stayed slower than larger working sets, so "
                           "something else was using the cache. Run again on a quiet machine."},
    [DOUBT_DISPUTED] =
        {"disputed", "A second method, a plain dependent chain, gave a clearly different figure. "
                     "'ccbench validate' shows both; do not quote either without the other."},
    [DOUBT_SIDE_CACHE] =
        {"memory_side_cache",
         "This memory has a cache in front of it, such as HBM in cache mode, so figures for memory "
         "are mostly that cache's. To measure the memory, set flat mode in the firmware."},
};
