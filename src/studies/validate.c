#include "studies/validate.h"

#include "base/memory.h"
#include "base/parse.h"
#include "engine/cores.h"
#include "machine/pairs.h"
#include "machine/placement.h"
#include "stats/summary.h"
#include "studies/chaser.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A check is taken so many times, and as many again if it seems to fail. */
enum { TAKES = 3, CHAIN_ROUNDS = 256, CYCLE_ROUNDS = 48, MOST_ORDERS = 8 };

enum subject { OF_LINES, OF_LEVEL, OF_PREFETCH, OF_CLOCK, OF_FLUSH };

/* A reading holds the engine's latency, then the plain chain's. */
struct check {
    struct figure figure;
    struct label name, level;
    enum subject subject;
    struct chain chain;
    struct distance distance;
    size_t from_bytes, to_bytes; /* the sizes of the curve that a level speaks for */
    int cpus[2];
};

struct validate_study {
    struct study study;
    struct chaser chaser;
    struct check *checks;
    size_t check_count;
};

static bool run_chain(struct session *session, const struct figure *figure, struct chain chain,
                      double *latency_ns, struct error *error) {
    struct engine *engine = &session->engine;
    chain.seed = random_next(&engine->random);
    engine->cycles_laid++;
    bool done = wake_cores(engine, &figure->cpus, chain.home, error) &&
                engine->rig->operations->run_chain(engine->rig, &chain, error);
    *latency_ns = chain.latency_ns;
    return done;
}

static bool take_lines(struct figure *figure, struct session *session, struct reading *reading,
                       struct error *error) {
    static const struct sampling sampling = {.samples = 1024, .limit_s = 1, .blocks = 16};
    const struct check *check = (const struct check *)figure;
    const struct chain *chain = &check->chain;
    AUTO(measurement_free) struct measurement measurement = {0};
    if (!measure_on_pair(&session->engine, event_in_grid(chain->operation, chain->state),
                         check->cpus, chain->home, &sampling, &measurement, error))
        return false;
    read_measurement(reading, &measurement);
    return run_chain(session, figure, *chain, &reading->values[1], error);
}

/* A level is held against a plain cycle, unless a prefetcher learns that and makes it the faster.
 * The check for prefetching is against one whose order keeps changing. */
static bool take_cycle(struct figure *figure, struct session *session, struct reading *reading,
                       struct error *error) {
    const struct check *check = (const struct check *)figure;
    struct chaser *chaser = &((struct validate_study *)figure->study)->chaser;
    struct chain changing = check->chain;
    changing.order_count = min_size(MOST_ORDERS, session->port.line_bytes / sizeof(void *));
    double plain_ns = 0;
    double changing_ns = 0;
    if (!chaser_take(chaser, session, check->chain.cycle_bytes, reading, error) ||
        (check->subject == OF_LEVEL &&
         !run_chain(session, figure, check->chain, &plain_ns, error)) ||
        (check->to_bytes && check->subject != OF_CLOCK &&
         !run_chain(session, figure, changing, &changing_ns, error)))
        return false;
    reading->values[1] = changing_ns > 1.1 * plain_ns ? changing_ns : plain_ns;
    if (check->subject == OF_CLOCK)
        reading->values[0] *= reading->core_ghz;
    return true;
}

static struct check *add_check(struct validate_study *validate, struct label name,
                               enum subject subject, struct chain chain) {
    struct check *check = APPEND(validate->checks, validate->check_count);
    bool is_uncached = chain.state == STATE_INVALID;
    *check =
        (struct check){.name = name,
                       .subject = subject,
                       .chain = chain,
                       .cpus = {is_uncached ? chain.requester : chain.holder, chain.requester}};
    return check;
}

static void plan_lines(struct validate_study *validate, const struct session *session,
                       const struct distance_classes *classes, enum line_state state) {
    static const enum operation checked[] = {OP_LOAD, OP_FAI};
    for (const struct distance_class *class = classes->items;
         class < classes->items + classes->count; class ++)
        for (size_t i = 0; i < COUNT_OF(checked); i++) {
            struct pair pair = class->pairs[0];
            int home =
                state == STATE_INVALID
                    ? pair.holder
                    : default_home(session->topology, topology_cpu(session->topology, pair.holder));
            add_check(validate,
                      label_of("timing-%s-%s", operations[checked[i]].name, state_names[state]),
                      OF_LINES,
                      (struct chain){checked[i], state, pair.holder, pair.requester, home,
                                     .rounds = CHAIN_ROUNDS})
                ->distance = class->distance;
        }
}

/* Each cache is tried well clear of the one before it and of its own end. */
static void plan_cycles(struct validate_study *validate, const struct session *session) {
    const struct chaser *chaser = &validate->chaser;
    const struct cpu *cpu = topology_cpu(session->topology, chaser->cpu);
    struct chain chain = {OP_CHASE,     STATE_NONE,   cpu->id, cpu->id,
                          chaser->home, CYCLE_ROUNDS, 4 * KIB, .order_count = 1};
    add_check(validate, label_of("timing-core-clock"), OF_CLOCK, chain)->to_bytes =
        chain.cycle_bytes;
    size_t before_bytes = 0;
    for (size_t level = 0; level <= LEVEL_COUNT; level++) {
        size_t bytes = level < LEVEL_COUNT ? cpu->cache_bytes[level] : 0;
        if (level < LEVEL_COUNT && bytes <= before_bytes)
            continue;
        chain.cycle_bytes = !bytes ? chaser->max_bytes
                            : !before_bytes
                                ? bytes / 4
                                : min_size(4 * before_bytes, (before_bytes + bytes) / 2);
        chain.cycle_bytes = min_size(chain.cycle_bytes, chaser->max_bytes) / KIB * KIB;
        const char *name = bytes ? cache_level_names[level] : "memory";
        for (enum subject subject = OF_LEVEL;
             subject <= (bytes && before_bytes ? OF_PREFETCH : OF_LEVEL); subject++) {
            struct check *check = add_check(
                validate, label_of(subject == OF_LEVEL ? "timing-%s" : "timing-prefetch-%s", name),
                subject, chain);
            check->level = bytes ? label_of("L%zu", level + 1) : label_of("memory");
            check->from_bytes = before_bytes;
            check->to_bytes = bytes;
        }
        before_bytes = bytes;
    }
}

static const char *obstacle_to(const struct check *check, const struct session *session) {
    struct port best;
    if ((check->subject == OF_FLUSH && isnan(session->flush_effect_ns)) ||
        (check->subject == OF_LINES && check->chain.state != STATE_MODIFIED))
        if (session->port.lacks[KERNEL_FLUSH])
            return session->port.lacks[KERNEL_FLUSH];
    if (check->subject == OF_LINES && check->chain.operation != OP_LOAD && port_open(NULL, &best) &&
        text_equal(best.name, session->port.name) &&
        !text_equal(best.atomics, session->port.atomics))
        return "the plain chain has only the compiler's atomics, not those of --atomics";
    return NULL;
}

static void make_figures(struct validate_study *validate, const struct session *session) {
    static const struct figure_type of_lines = {.activity = "validate", .take = take_lines};
    static const struct figure_type of_cycle = {.activity = "validate", .take = take_cycle};
    for (struct check *check = validate->checks; check < validate->checks + validate->check_count;
         check++) {
        const char *obstacle = obstacle_to(check, session);
        check->figure = (struct figure){
            .type = check->subject == OF_LINES ? &of_lines : &of_cycle,
            .study = validate,
            .cpus = {check->cpus, check->cpus[0] == check->cpus[1] ? 1 : 2},
            .pair = {check->cpus[0], check->cpus[1]},
            .expected_s =
                check->subject == OF_LINES ? 5e-3 : 3 * chase_expected_s(check->chain.cycle_bytes),
            .skipped = obstacle ? text_of("%s", obstacle) : NULL};
        validate->study.expected_s +=
            check->figure.expected_s * (check->figure.expected_s < 0.1 ? TAKES : 1);
    }
}

struct finding {
    struct tally ours;
    double value, expected, tolerance; /* the last is either way */
    bool is_off;
    bool is_always_off; /* in every reading, and on the same side */
};

static void finding_free(struct finding *finding) {
    tally_free(&finding->ours);
}

/* -1, 0 or 1, as the value lies below the check's bounds, within them or above. */
static int side_of(const struct check *check, double value, double expected, double tolerance) {
    return (value > expected + tolerance && check->subject != OF_PREFETCH) -
           (value < expected - tolerance);
}

static struct finding judge(const struct check *check, const struct session *session) {
    /* An L1 hit takes from two to six cycles on every core that we know of. */
    enum { LEAST_HIT_CYCLES = 2, MOST_HIT_CYCLES = 6 };
    struct finding finding = {.ours = tally_of(&check->figure, session, 0)};
    const struct tally *ours = &finding.ours;
    AUTO(values_free) struct values ratios = {0};
    for (size_t i = 0; i < ours->values.count; i++)
        values_add(&ratios, ours->readings[i]->values[1] / ours->values.items[i]);
    const struct reading *end = check->figure.readings + check->figure.reading_count;
    double fastest[2] = {NAN, NAN};
    for (const struct reading *reading = check->figure.readings; reading < end; reading++)
        for (size_t method = 0; method < 2; method++)
            fastest[method] = fmin(fastest[method], reading->values[method]);
    /* On lines, each reading is held against the chain that followed it, so that drift cancels. In
     * a cache, a neighbour can only add, so each method's fastest reading stands for it. */
    bool is_cycle = check->subject == OF_LEVEL || check->subject == OF_PREFETCH;
    finding.value = is_cycle ? fastest[0] : ours->value;
    finding.expected = is_cycle ? fastest[1] : ours->value * values_median(&ratios);
    finding.tolerance = (is_cycle ? 0.15 : 0.1) * finding.expected + 1 / ours->core_ghz;
    if (check->subject == OF_CLOCK) {
        finding.expected = (LEAST_HIT_CYCLES + MOST_HIT_CYCLES) / 2.0;
        finding.tolerance = (MOST_HIT_CYCLES - LEAST_HIT_CYCLES) / 2.0 + 0.3;
    }
    int side = side_of(check, finding.value, finding.expected, finding.tolerance);
    finding.is_always_off = finding.is_off = side;
    for (const struct reading *reading = check->figure.readings; reading < end; reading++)
        finding.is_always_off &=
            side == side_of(check, reading->values[0],
                            check->subject == OF_CLOCK ? finding.expected : reading->values[1],
                            finding.tolerance);
    return finding;
}

static bool run_validate(struct study *study, struct session *session, double deadline_s,
                         struct error *error) {
    struct validate_study *validate = (struct validate_study *)study;
    for (size_t round = 0; round < 2 * (size_t)TAKES; round++) {
        AUTO(schedule_free) struct schedule schedule = {0};
        for (struct check *check = validate->checks;
             check < validate->checks + validate->check_count; check++) {
            AUTO(finding_free) struct finding finding = judge(check, session);
            size_t wanted = check->figure.expected_s < 0.1 ? TAKES : 1;
            if (check->subject != OF_FLUSH &&
                round < (finding.is_off ? wanted + max_size(wanted, 2) : wanted))
                schedule_add(&schedule, &check->figure);
        }
        if (!schedule_take(&schedule, session, deadline_s, error) ||
            !settle_figures(session, 0, error))
            return false;
    }
    return true;
}

static void record_flush(const struct session *session, json_t *record) {
    bool has_effect = session->flush_effect_ns >= LEAST_FLUSH_EFFECT_NS;
    put_number(record, "expected", LEAST_FLUSH_EFFECT_NS);
    put_flag(record, "is_floor", true);
    put_number(record, "mean", session->flush_effect_ns);
    put_text(record, "verdict",
             has_effect                          ? "pass"
             : session->port.lacks[KERNEL_FLUSH] ? "known deviation"
                                                 : "wrong");
    if (!has_effect)
        put_text(record, "reason",
                 session->port.lacks[KERNEL_FLUSH]
                     ? "a flushed line still hits, so every event that needs a flush is skipped"
                     : "a flushed line still hits");
}

static void record_subject(const struct check *check, const struct session *session,
                           json_t *record) {
    put_text(record, "name", check->name.text);
    put_text(record, "unit", check->subject == OF_CLOCK ? "cycles" : "ns");
    if (check->subject == OF_LINES) {
        put_text(record, "operation", operations[check->chain.operation].name);
        put_text(record, "state", state_names[check->chain.state]);
        record_distance(record, session->topology, &check->distance);
    }
    if (check->level.text[0]) {
        put_text(record, "level", check->level.text);
        put_count(record, "bytes", check->chain.cycle_bytes);
        put_count(record, "from_bytes", check->from_bytes);
        put_known_count(record, "to_bytes", check->to_bytes);
    }
    put_ids(record, "cpus", &check->figure.cpus);
}

static void record_verdict(const struct check *check, const struct session *session,
                           json_t *record) {
    static const char *const faults[] = {
        [OF_LINES] = "the two methods disagree, so ccbench's figure is marked as disputed",
        [OF_LEVEL] = "the two methods disagree, so ccbench's figure is marked as disputed",
        [OF_PREFETCH] =
            "a chase whose order keeps changing is slower, so ccbench's is being prefetched",
        [OF_CLOCK] = ("no core takes so many cycles for an L1 hit, so figures in cycles are wrong; "
                      "those in ns are not affected")};
    AUTO(finding_free) struct finding finding = judge(check, session);
    const struct tally *ours = &finding.ours;
    if (!ours->values.count) {
        put_text(record, "verdict", "skipped");
        put_text(record, "reason", ours->skipped ? ours->skipped : "the run ended before its turn");
        return;
    }
    put_number(record, "expected", finding.expected);
    put_number(record, "tolerance", finding.tolerance);
    put_number(record, "mean", finding.value);
    put_number(record, "low",
               fmin(finding.value, quantile_of(ours->values.items, ours->values.count, 0)));
    put_number(record, "high", quantile_of(ours->values.items, ours->values.count, 1));
    put_number(record, "error",
               check->subject == OF_CLOCK ? NAN : finding.value / finding.expected - 1);
    put_flag(record, "is_floor", check->subject == OF_PREFETCH);
    bool was_disturbed = ours->doubts & PASSING_DOUBTS || !finding.is_always_off;
    put_text(record, "verdict", !finding.is_off ? "pass" : was_disturbed ? "suspicious" : "wrong");
    if (finding.is_off)
        // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): every subject has a fault
        put_text(record, "reason",
                 was_disturbed ? "the two methods disagree, but the machine never held still"
                               : faults[check->subject]);
}

static void record_validate(struct study *study, struct session *session) {
    const struct validate_study *validate = (const struct validate_study *)study;
    json_t *result = document_find(session->document, "validate");
    if (!result) {
        result = study_add_result(study, session, "validate");
        put_array(result, "checks");
    }
    for (const struct check *check = validate->checks;
         check < validate->checks + validate->check_count; check++) {
        json_t *record = append_object(json_object_get(result, "checks"));
        record_subject(check, session, record);
        if (is_dry_run(session))
            continue;
        if (check->subject == OF_FLUSH && !check->figure.skipped)
            record_flush(session, record);
        else
            record_verdict(check, session, record);
    }
}

static void free_validate(struct study *study) {
    struct validate_study *validate = (struct validate_study *)study;
    for (size_t i = 0; i < validate->check_count; i++)
        figure_free(&validate->checks[i].figure);
    free(validate->checks);
    free(validate);
}

static bool begins_with_name(const char *whole, const char *start) {
    size_t length = strlen(start);
    return names_match(label_of("%.*s", (int)length, whole).text, start) &&
           strchr("-_", whole[length]);
}

bool is_timing_check(const char *name) {
    return begins_with_name(name, "timing");
}

static bool keep_named(struct validate_study *validate, const char *names, struct error *error) {
    AUTO_FREE bool *chosen = allocate(validate->check_count, sizeof *chosen);
    AUTO_FREE const char **known = allocate(validate->check_count, sizeof *known);
    AUTO_FREE char *copy = text_of("%s", names);
    for (char *rest = copy; rest;) {
        const char *name = strsep(&rest, ",");
        size_t found = 0;
        for (size_t i = 0; i < validate->check_count; i++) {
            known[i] = validate->checks[i].name.text;
            if (begins_with_name(known[i], name))
                found += chosen[i] = true;
        }
        if (!found)
            return parse_name(name, NAMES(known, validate->check_count), "check", &found, error);
    }
    size_t kept = 0;
    for (size_t i = 0; i < validate->check_count; i++)
        if (chosen[i])
            validate->checks[kept++] = validate->checks[i];
    validate->check_count = kept;
    return true;
}

struct study *validate_study(const struct session *session, const char *names,
                             struct error *error) {
    const struct topology *topology = session->topology;
    struct validate_study *validate = allocate(1, sizeof *validate);
    *validate =
        (struct validate_study){.study = {0, run_validate, record_validate, free_validate, 0, 0},
                                .chaser = {.cpu = ABSENT, .home = ABSENT}};
    struct chaser *chaser = &validate->chaser;
    if (chaser_plan(chaser, topology, error)) {
        chaser->max_bytes = min_size(
            chaser->max_bytes,
            max_size(256 * MIB, 4 * cpu_last_cache_bytes(topology_cpu(topology, chaser->cpu))));
        /* Mapping the set cannot be cut short, so a survey sizes it to its time. */
        if (session->budget_s > 0)
            chaser->max_bytes = min_size(chaser->max_bytes, (size_t)(session->budget_s * 20) * MIB);
        AUTO(distance_classes_free)
        struct distance_classes between = distances_between_cpus(topology, 1);
        AUTO(distance_classes_free)
        struct distance_classes to_memory = distances_to_memory(topology, 1);
        add_check(validate, label_of("timing-flush"), OF_FLUSH,
                  (struct chain){.holder = chaser->cpu, .requester = chaser->cpu});
        plan_lines(validate, session, &between, STATE_MODIFIED);
        plan_lines(validate, session, &between, STATE_EXCLUSIVE);
        plan_lines(validate, session, &to_memory, STATE_INVALID);
        plan_cycles(validate, session);
    }
    if (!validate->check_count || (names && !keep_named(validate, names, error))) {
        free_validate(&validate->study);
        return NULL;
    }
    make_figures(validate, session);
    return &validate->study;
}
