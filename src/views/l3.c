#include "views/view.h"

static struct shape *add_readings(const struct view *view, const char *key, const char *caption) {
    struct shape *shape = page_add(view->page, SHAPE_TABLE, key, "%s", caption);
    struct table *table = table_with_columns(
        shape,
        ">seconds|CCX|CPUs|>hit rate|>hit GB/s|>miss GB/s|>miss "
        "ns|>clocks|>outstanding|>DRAM|>other CCX|slices, %|>running|>GHz|>requests|>their GB/s");
    FOR_EACH_ITEM (reading, json_object_get(view->result, key)) {
        struct label slices = {""};
        FOR_EACH_ITEM (share, json_object_get(reading, "slice_shares"))
            label_add(&slices, " ", "%s", count_label(100 * number_of(share)).text);
        table_add_cell(table, "%.1f", get_number(reading, "time_s"));
        table_add_cell(table, "%s", get_text(reading, "ccx"));
        table_add_cell(table, "%s", ids_label(json_object_get(reading, "cpus")).text);
        table_add_cell(table, "%s", percent_label(get_number(reading, "hit_rate")).text);
        static const char *const numbers[] = {"hit_gb_per_s", "miss_gb_per_s", "miss_latency_ns",
                                              "miss_latency_clocks", "outstanding_misses"};
        for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
            table_add_number(table, get_number(reading, numbers[i]));
        table_add_cell(table, "%s", percent_label(get_number(reading, "from_dram_share")).text);
        table_add_cell(table, "%s",
                       percent_label(get_number(reading, "from_other_ccx_share")).text);
        table_add_cell(table, "%s", slices.text);
        table_add_cell(table, "%s", percent_label(get_number(reading, "running")).text);
        table_add_number(table, get_number(reading, "clock_ghz"));
        table_add_cell(table, "%s", count_label(get_number(reading, "requests")).text);
        table_add_number(table, get_number(reading, "request_gb_per_s"));
    }
    return shape;
}

void view_l3(const struct view *view) {
    if (get_flag(view->source->document, "dry_run"))
        add_programmed(view, json_object_get(view->result, "programmed"));
    if (json_array_size(json_object_get(view->result, "intervals")))
        add_readings(view, "intervals", "The L3 in each interval")->is_log = true;
    if (!json_array_size(json_object_get(view->result, "readings")))
        return;
    add_readings(view, "readings", "The L3 over the whole run");
    page_say(view->page, TEXT_NOTE,
             "The counts cover everything that ran on each CCX. Up to Zen 3, latency is the summed "
             "miss time over fill requests (event 0x9A), "
             "and misses have no source. From Zen 4, latency and sources are those of sampled "
             "requests.");
}
