/* Warnings about keys that a configuration may give, but that have no effect in it. */
#ifndef AFF_SIM_IDLE_KEYS_H
#define AFF_SIM_IDLE_KEYS_H

#include "core/settings.h"

/** Prints to standard error, so call it on one rank. */
void aff_warn_of_idle_keys(const aff_settings *settings);

/** For the whole run, since one population may feel another's headings, or turn into it. */
bool aff_moves_without_headings(const aff_settings *settings);

#endif
