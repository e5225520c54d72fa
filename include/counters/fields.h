#pragma once

#include "base/text.h"

#include <elfutils/libdw.h>

/* The smallest part of a static variable, declared within `scope`, that holds all the bytes at the
 * address: "stats[1].hits". Empty if there is none. */
struct label field_at_address(Dwarf_Die *scope, Dwarf_Addr address, size_t bytes);
