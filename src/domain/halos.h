/*
 * Filling the ghost tiles with their owners' fields: those that are marked as sent, until they have
 * been received. Every rank calls both halves, whatever its `status` so far, and gets back a status of its
 * own to agree on afterwards.
 */
#ifndef AFF_DOMAIN_HALOS_H
#define AFF_DOMAIN_HALOS_H

#include "domain/domain.h"

/** Needs the border tiles up to date. */
aff_status aff_halos_send(aff_domain *domain, aff_status status, aff_error *error);
aff_status aff_halos_receive(aff_domain *domain, aff_status status, aff_error *error);

#endif
