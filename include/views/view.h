#pragma once

/* What the views share, and the view of each kind of result. */

#include "results/sources.h"
#include "views/page.h"

enum unit { UNIT_NS, UNIT_CYCLES, UNIT_TICKS, UNIT_COUNT };
extern const char *const unit_names[UNIT_COUNT];

struct view {
    struct page *page;
    const struct source *source;
    const json_t *machine, *result;
    enum unit unit;
};

/* How many of the view's unit make a nanosecond. `record` gives the core clock if it has one, and
 * otherwise the result does. NaN if that is not known. */
double per_ns(const struct view *view, const json_t *record);

/* Whether a warning applies to the record's figures. */
bool is_doubtful(const struct view *view, const json_t *record);

/* The figure, after the mark of doubt if the record has earned one. */
struct label marked_label(const struct view *view, const json_t *record, struct label figure);

/* The same for a value, with as many digits as its uncertainty earns. That may be NaN. */
struct label figure_label(const struct view *view, const json_t *record, double value,
                          double uncertainty);

/* An object that has, under each value of `key` as text, the list of the records with that value.
 */
json_t *records_by(const json_t *records, const char *key);

/* Says what the mark means, and why, if any record in the result's list has it. */
void say_doubts(const struct view *view, const char *list);

/* A table of the result's doubtful figures, each with its warnings. */
void add_doubtful_figures(const struct view *view);

/* Says why records of the list have no figure, if any has none. */
void say_skipped(const struct view *view, const char *list);

/* Says what the cores were doing that had no part in the result's figures. */
void say_other_cores(const struct view *view);

/* The spread between runs where there is one, and else half the interval. */
double uncertainty_of(const json_t *record, const char *spread_key, const char *interval_key);

/* A point of a curve, at the record's latency in the view's unit. */
struct point latency_point(const struct view *view, const json_t *record, double x);

/* How well the timing checks of a validate result agreed with the plain chain. Empty if none ran.
 */
struct label agreement_in_words(const json_t *validate);

/* The record's latency in the view's unit, with as many digits as its precision earns, and marked.
 */
struct label latency_label(const struct view *view, const json_t *record);

/* Nanoseconds in the view's unit, to three digits. */
struct label time_label(const struct view *view, double ns);

/* "12.3%" and "1,234,567"; "-" if unknown. */
struct label percent_label(double fraction);
struct label count_label(double count);

/* A function's name, with a long one's template and argument lists left out. */
struct label short_name(const char *name);

/* A counter's name, and the processor's own event if that is another. */
struct label event_label(const json_t *record);

/* For a dry run: each record's event and encoding. */
void add_programmed(const struct view *view, const json_t *records);

/* "L1" for "l1", "CAS" for "cas", "load" for "load". */
struct label spoken_name(const char *name);

PRINTF_LIKE(3)
void view_fact(const struct view *view, const char *value, const char *name_format, ...);

void view_event(const struct view *view);
void view_table(const struct view *view);
void view_matrix(const struct view *view);
void view_memory(const struct view *view);
void view_contend(const struct view *view);
void view_locks(const struct view *view);
void view_transfers(const struct view *view);
void view_survey(const struct view *view);
void view_doctor(const struct view *view);
void view_comparison(const struct view *view);
void view_stat(const struct view *view);
void view_profile(const struct view *view);
void view_sharing(const struct view *view);
void view_l3(const struct view *view);
void view_validate(const struct view *view);

/* One line for each event of a document that has several. */
void view_event_overview(const struct view *view);

/* One table with a column group for each view's result. */
void view_tables_side_by_side(const struct view *views, size_t count);

void view_machine(const struct view *view);

/* "2 sockets, 2 NUMA nodes, 192 cores, 384 CPUs". */
struct label topology_in_words(const json_t *topology);

/* Builds the whole page. `selection`, unless null, keeps only the shapes with those names. */
bool page_build(const struct sources *sources, enum unit unit, const char *selection,
                struct table_choice choice, struct page *page, struct error *error);

/* Whether every name in the choice is one that a table can have. */
bool table_choice_check(struct table_choice choice, struct error *error);

/* Whether the state check found the line in a state other than `state`. */
bool saw_other_state(const json_t *record, const char *state);

/* In the order in which they were first put. The caller frees the string. */
char *keys_joined(json_t *object, const char *separator);
