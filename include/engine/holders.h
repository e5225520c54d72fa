#pragma once

/* Who should hold a trial's lines, under MOESI, and how far away they are. */

#include "engine/trial.h"

/* Fills in the state, the holders and the distance. Fails if the CPUs cannot give that state. */
bool find_holders(const struct topology *topology, struct trial *trial, struct error *error);
