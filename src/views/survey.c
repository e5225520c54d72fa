#include "views/view.h"

#include <math.h>

void view_survey(const struct view *view) {
    const json_t *topology = json_object_get(view->machine, "topology");
    struct label machine = label_of("%s", get_text(view->machine, "cpu_model"));
    label_add(&machine, ", ", "%s", topology_in_words(topology).text);
    page_add(view->page, SHAPE_HEADING, NULL, "Survey of %s", machine.text)->in_summary = true;
    if (get_number(topology, "usable_cpus") < get_number(topology, "cpus"))
        page_say(
            view->page, TEXT_FINDING,
            "This covers only the %.0f of %.0f CPUs that taskset, Slurm or a container allowed.",
            get_number(topology, "usable_cpus"), get_number(topology, "cpus"));
    struct label runs = {""};
    FOR_EACH_ITEM (part, json_object_get(view->result, "parts")) {
        if (get_text(part, "skipped")[0])
            page_say(view->page, TEXT_FINDING, "The survey left out %s: %s", get_text(part, "kind"),
                     get_text(part, "skipped"));
        else if (get_text(part, "stopped")[0])
            page_say(view->page, TEXT_FINDING, "The survey could not finish %s: %s",
                     get_text(part, "kind"), get_text(part, "stopped"));
        else
            label_add(&runs, ", ", "%s %.0f", get_text(part, "kind"), get_number(part, "runs"));
    }
    if (isnan(get_number(view->result, "elapsed_s")))
        return;
    page_say(view->page, TEXT_NOTE, "It took %.1f s of %g s. Runs: %s.",
             get_number(view->result, "elapsed_s"), get_number(view->result, "budget_s"), runs.text)
        ->in_summary = true;
    struct shape *hint =
        page_say(view->page, TEXT_NOTE,
                 "This is the summary. For the rest, add --select all, or --output FILE.html.");
    hint->in_summary = hint->summary_only = true;
}
