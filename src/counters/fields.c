#include "counters/fields.h"

#include <dwarf.h>
#include <inttypes.h>

enum { DEEPEST = 32 };

static bool type_of(Dwarf_Die *entry, Dwarf_Die *type, Dwarf_Word *bytes) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0 && dwarf_aggregate_size(type, bytes) == 0;
}

static Dwarf_Word number_at(Dwarf_Die *entry, unsigned name, Dwarf_Word fallback) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : fallback;
}

/* Names that start with an underscore are the library's, as inside std::atomic. */
static void descend(Dwarf_Die *type, Dwarf_Word type_bytes, Dwarf_Word offset, size_t bytes,
                    int depth, struct label *path) {
    Dwarf_Die part;
    Dwarf_Die inner;
    Dwarf_Word inner_bytes = 0;
    bool is_array = dwarf_tag(type) == DW_TAG_array_type;
    for (int end = depth < DEEPEST ? dwarf_child(type, &part) : 1; !end;
         end = dwarf_siblingof(&part, &part)) {
        if (is_array) {
            Dwarf_Word count =
                number_at(&part, DW_AT_count, number_at(&part, DW_AT_upper_bound, UINT64_MAX) + 1);
            type_bytes = count ? type_bytes / count : 0;
            if (!type_bytes || offset % type_bytes + bytes > type_bytes)
                return;
            label_add(path, "", "[%" PRIu64 "]", offset / type_bytes);
            offset %= type_bytes;
            continue;
        }
        Dwarf_Word start = number_at(&part, DW_AT_data_member_location, UINT64_MAX);
        if (start > offset || !type_of(&part, &inner, &inner_bytes) ||
            offset - start + bytes > inner_bytes)
            continue;
        const char *name = dwarf_diename(&part);
        if (name && name[0] != '_')
            label_add(path, ".", "%s", name);
        descend(&inner, inner_bytes, offset - start, bytes, depth + 1, path);
        return;
    }
    if (is_array && type_of(type, &inner, &inner_bytes))
        descend(&inner, inner_bytes, offset, bytes, depth + 1, path);
}

static bool static_address(Dwarf_Die *variable, Dwarf_Addr *address) {
    Dwarf_Attribute location;
    Dwarf_Attribute indexed;
    Dwarf_Op *steps = NULL;
    size_t count = 0;
    if (!dwarf_attr(variable, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &steps, &count) != 0 || count != 1)
        return false;
    *address = steps->number;
    return steps->atom == DW_OP_addr ||
           (steps->atom == DW_OP_addrx && dwarf_getlocation_attr(&location, steps, &indexed) == 0 &&
            dwarf_formaddr(&indexed, address) == 0);
}

struct label field_at_address(Dwarf_Die *scope, Dwarf_Addr address, size_t bytes) {
    struct label path = {""};
    Dwarf_Die entry;
    for (int end = dwarf_child(scope, &entry); !end && !path.text[0];
         end = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        Dwarf_Addr start = 0;
        Dwarf_Die type;
        Dwarf_Word type_bytes = 0;
        if (tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block)
            path = field_at_address(&entry, address, bytes);
        if (tag != DW_TAG_variable || !static_address(&entry, &start) || address < start ||
            !dwarf_diename(&entry) || !type_of(&entry, &type, &type_bytes) ||
            address - start >= type_bytes)
            continue;
        path = label_of("%s", dwarf_diename(&entry));
        descend(&type, type_bytes, address - start, bytes, 0, &path);
    }
    return path;
}
